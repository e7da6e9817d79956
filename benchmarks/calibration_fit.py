"""One fit for calibration.py."""

import pkgutil
import time
import warnings
from typing import Any

import numpy as np

from benchbed.data.dataset import Dataset
from benchbed.data.encoded import encode
from benchbed.preprocessing import Preprocessor


def arrays(data: Dataset) -> dict[str, Any]:
    """The arguments of `fit`: all rows, prepared as the harness prepares them."""
    table = encode(data)
    preprocessor = Preprocessor.fit(table.values, table.schema.is_text)
    X, feature_of = preprocessor.transform(table.values), preprocessor.feature_of
    return {"X": X, "y": table.y, "groups": table.design.groups, "feature_groups": feature_of}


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
            "ranking": features(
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
    distinct = dict.fromkeys(tuple(features(arrays, each)) for each in sets)
    return {"sets": list(distinct), "probabilities": np.asarray(probabilities).tolist()}


def features(arrays: dict[str, Any], columns: np.ndarray) -> list[int]:
    return list(dict.fromkeys(arrays["feature_groups"][columns].tolist()))
