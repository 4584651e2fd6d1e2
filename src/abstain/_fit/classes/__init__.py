"""Gates on the best of many classes."""
