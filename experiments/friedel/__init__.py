"""Friedel 2005, "On Abstaining Classifiers", chapters 5 to 7."""
