"""Certifying a rule from few labels, by choosing which rows of a pool to label."""
