"""Fitting a rule for each segment of the rows."""
