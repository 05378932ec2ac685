"""Find each subject's maximum, and its standard errors: what `mle` and `map` are made of."""
