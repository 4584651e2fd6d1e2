"""From the user's arguments to a rule, and from a rule to what it delivers."""
