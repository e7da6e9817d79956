"""LASSO-MOBJ (Coelho et al.): an L1 bound on the hidden weights, an L2 bound on the output."""

from benchbed.plugins.methods.lasso_mobj.estimator import LassoMOBJ

__all__ = ["LassoMOBJ"]
