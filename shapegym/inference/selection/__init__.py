"""Model selection across subjects: what `compare` is made of."""
