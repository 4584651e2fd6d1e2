"""What a rule does on labelled rows, and how sure that is."""
