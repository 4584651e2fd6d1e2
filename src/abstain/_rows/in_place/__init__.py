"""Rows that stay in their engine, and are read and checked by group-bys."""
