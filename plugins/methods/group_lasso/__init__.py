"""Dinh and Ho's selectors: a group penalty on the first layer of a network."""

from benchbed.plugins.methods.group_lasso.estimators import (
    AdaptiveGroupLasso,
    ERMAdaptiveGroupLasso,
    GroupLasso,
)

__all__ = ["AdaptiveGroupLasso", "ERMAdaptiveGroupLasso", "GroupLasso"]
