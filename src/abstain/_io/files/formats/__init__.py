"""One `Source` for each format of file."""
