"""A plan that people work through: a folder with a sheet of rows for each round."""
