"""A blend of small networks, which predicts from `sieve`'s findings."""
