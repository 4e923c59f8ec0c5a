"""A trained run as a small file, and prediction with it."""
