"""One rule from several models."""
