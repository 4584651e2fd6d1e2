"""The best window on a tally, with a file for each goal."""
