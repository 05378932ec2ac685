"""Checks and analyses built on simulation and fitting."""
