"""Arrays, frames and files, read into checked rows."""
