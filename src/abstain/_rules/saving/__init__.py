"""The rule file, and what it holds beside the thresholds: the goal, the fit and the certificate."""
