"""Arrays, frames, files and engines in, and files out."""
