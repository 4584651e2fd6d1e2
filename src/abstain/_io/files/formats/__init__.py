"""One `Source` for each format of file, and what they share: headers, totals and folders."""
