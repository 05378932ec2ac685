"""Fitting and comparison, one method a file."""
