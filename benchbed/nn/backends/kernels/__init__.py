"""The Numba back end's losses and gradients, in explicit vector code."""
