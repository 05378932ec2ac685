"""Compile and run: simulation, likelihood and parallel work."""
