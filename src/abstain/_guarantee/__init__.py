"""Everything that certifies a rule for new rows."""
