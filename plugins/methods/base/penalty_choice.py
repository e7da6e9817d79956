"""Choosing a penalty from cross-validated losses."""

import numpy as np

from benchbed.plugins.methods.base.constraints import (
    StrOptions,
)

RULES = StrOptions({"lowest", "one_se"})


def choose_penalty(losses: np.ndarray, rule: str) -> int:
    """A column of `losses` (folds, penalties), whose penalties run from strongest to weakest.

    "lowest" takes the lowest mean; "one_se" the strongest penalty within one standard error of it.
    """
    means = losses.mean(axis=0)
    best = int(means.argmin())
    if rule == "lowest" or len(losses) < 2:
        return best
    error = losses[:, best].std(ddof=1) / np.sqrt(len(losses))
    return int(np.argmax(means <= means[best] + error))
