"""One fit for calibration.py. As a script it fits what arrives on its input, until that ends.

It imports benchbed only through the target, so it can run an earlier release.
"""

import pickle
import pkgutil
import sys
import time
import warnings
from typing import Any

import numpy as np


def fit(
    target: str, settings: dict[str, Any], arrays: dict[str, Any], levels: list[float]
) -> dict[str, Any]:
    """The findings at each level and the ranking, as features; and the cost of the first fit."""
    model = pkgutil.resolve_name(target)(**settings, fdr=levels[0])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        start = time.process_time()
        try:
            model.fit(**arrays)
        except ValueError as error:
            if type(error).__name__ != "UnsuitableError":
                raise
            return {"skipped": str(error)}
        answer = {
            "seconds": time.process_time() - start,
            "warnings": sorted({str(w.message) for w in caught if w.category is UserWarning}),
            "ranking": _features(
                arrays, np.argsort(-model.feature_importances_, kind="stable")[:200]
            ),
        }
        return answer | {
            "levels": {str(level): _findings(model, arrays, level) for level in levels}
        }


def _findings(model: Any, arrays: dict[str, Any], level: float) -> dict[str, Any]:
    if hasattr(model, "sets_at"):
        sets, probabilities = model.sets_at(level)
    elif hasattr(model, "q_values_"):
        sets, probabilities = np.argwhere(model.q_values_ <= level), []
    else:
        if model.fdr != level:
            model.set_params(fdr=level).fit(**arrays)
        sets = getattr(model, "sets_", np.argwhere(model.get_support()))
        probabilities = getattr(model, "set_probabilities_", [])
    # The columns of one feature, each selected alone, are one finding.
    distinct = dict.fromkeys(tuple(_features(arrays, each)) for each in sets)
    return {"sets": list(distinct), "probabilities": np.asarray(probabilities).tolist()}


def _features(arrays: dict[str, Any], columns: np.ndarray) -> list[int]:
    return list(dict.fromkeys(arrays["feature_groups"][columns].tolist()))


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(fit(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.flush()
