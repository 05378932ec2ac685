"""Weighted samples of one subject's posterior: what `bayes` and `abc` are made of."""
