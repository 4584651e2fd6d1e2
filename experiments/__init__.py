"""The experiments of the two papers that the library builds on. See docs/papers/."""
