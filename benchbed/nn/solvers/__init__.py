"""Optimisers. `Adam` and `Prox` are settings, which each back end implements."""
