"""What the caller named, and the rows that it opens into: in memory, or in place."""
