"""Fitting and comparison: one method a file, and in the folders what they are made of."""
