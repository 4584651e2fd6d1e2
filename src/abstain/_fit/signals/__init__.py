"""One score from several signals, and a gate or a window on it."""
