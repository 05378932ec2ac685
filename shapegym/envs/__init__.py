"""Gymnasium: tasks as environments, and agents played in any environment."""
