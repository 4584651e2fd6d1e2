"""What fitting delivers on rows that it did not see."""
