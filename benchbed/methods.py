"""The built-in methods as scikit-learn estimators. They need neither Hydra nor MLflow."""

from benchbed.plugins.methods.convex_gl import ConvexGroupLasso
from benchbed.plugins.methods.erm import ERM
from benchbed.plugins.methods.group_lasso import (
    AdaptiveGroupLasso,
    ERMAdaptiveGroupLasso,
    GroupLasso,
)
from benchbed.plugins.methods.lasso_mobj import LassoMOBJ
from benchbed.plugins.methods.sieve import Sieve
from benchbed.plugins.methods.svm import TunedSVM

__all__ = [
    "ERM",
    "AdaptiveGroupLasso",
    "ConvexGroupLasso",
    "ERMAdaptiveGroupLasso",
    "GroupLasso",
    "LassoMOBJ",
    "Sieve",
    "TunedSVM",
]
