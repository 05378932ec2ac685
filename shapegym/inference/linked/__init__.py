"""Each subject's posterior on the linked scale: what `laplace`, `hbi`, `vi` and `mcmc` share."""
