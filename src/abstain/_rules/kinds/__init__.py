"""A module for each class of rule."""
