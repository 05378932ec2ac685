"""A group of subjects, and draws from its posterior: what `mcmc` and `vi` are made of."""
