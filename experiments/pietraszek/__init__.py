"""Pietraszek 2005, "Optimizing Abstaining Classifiers using ROC Analysis", section 5."""
