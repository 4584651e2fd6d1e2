"""Windows for several segments of the rows, which share a budget or a curve."""
