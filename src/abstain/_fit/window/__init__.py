"""Rules on one score for two classes."""
