"""Rules of several thresholds: a gate for each class, cascades and mixtures."""
