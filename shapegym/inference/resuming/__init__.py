"""Carry on a fit that was stopped."""
