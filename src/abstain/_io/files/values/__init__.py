"""From a column's name and its cells to numbers and labels, whatever the format."""
