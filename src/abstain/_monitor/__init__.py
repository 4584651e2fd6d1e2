"""Watching a rule after deployment: the log is counted by period, and alarms bet on the counts."""
