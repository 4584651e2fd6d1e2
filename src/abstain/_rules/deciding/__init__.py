"""From what a user passes to the decisions that come back, with the queue and the audit."""
