"""The bandits."""
