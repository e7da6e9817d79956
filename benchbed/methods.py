"""The built-in methods as scikit-learn estimators. They need neither Hydra nor MLflow."""

from benchbed.plugins.methods.lasso_mobj import LassoMOBJ
from benchbed.plugins.methods.svm import TunedSVM

__all__ = ["LassoMOBJ", "TunedSVM"]
