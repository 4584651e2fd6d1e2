"""The smooth chance of a positive at each score, and what is solved on it."""
