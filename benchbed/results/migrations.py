"""Bringing what an earlier release stored up to today's format, one version at a time.

A step renames, moves or converts. A key that was only added needs none: see `formats._ADDED`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from benchbed.results.study import Variant
from benchbed.tasks import positive_class

Stored = dict[str, Any]
#: By the format that each reads.
Steps = Mapping[int, Callable[[Stored], Stored]]

#: Built-in plugins that have moved. Format 2 can hold the old paths too, since `report` rewrites
#: a folder with the configuration that it found.
_MOVED_TARGETS = {
    f"benchbed.evaluation.protocols.{name}": f"benchbed.model_selection.{name}"
    for name in ("Full", "Holdout", "KFold", "Official")
}


class NewerFormatError(ValueError):
    """Written by a later release."""


def migrate(stored: Stored, latest: int, steps: Steps) -> Stored:
    if stored["format"] > latest:
        raise NewerFormatError
    for version in range(stored["format"], latest):
        if version in steps:
            stored = steps[version](stored)
    return stored


def _extras_from_1(stored: Stored) -> Stored:
    front = stored["pareto_front"]
    return {"tuned": {}, "extras": {} if front is None else {"pareto_front": front}}


def _record_from_1(old: Stored) -> Stored:
    two = len(old["classes"]) == 2
    positive = positive_class(old["classes"], np.array(old["y_test"], dtype=int)) if two else None
    added: Stored = {
        "positive": positive,
        "sets": None,
        "set_probabilities": None,
        "predicts": True,
    }
    added |= {"events": None, "weights": None, "adjusted": [], "hazard": None}
    return old | added | _extras_from_1(old)


def _study_from_1(old: Stored) -> Stored:
    def job(stored: Stored) -> Stored:
        config = stored["config"] | {"score_with": "own"}
        config["downstream"] = {"name": "svm", **config.get("downstream", {})}
        for key in config.keys() & {"method", "source"}:
            config[key] = {"prepare": "standard", **config[key]}
        no_sets: Stored = {"sets": [], "set_probabilities": []}
        cells = [cell | no_sets | _extras_from_1(cell) for cell in stored["cells"]]
        return stored | {"cells": cells, "config": config, "code": "", "explanation": None}

    repeated = {
        Variant(**each["dataset"]).label
        for each in old["jobs"]
        if each["config"].get("protocol", {}).get("_target_", "").endswith(".Official")
    }
    return old | {
        "jobs": [job(each) for each in old["jobs"]],
        "references": {label: job(each) for label, each in old["references"].items()},
        "datasets": {
            label: info
            | {"sample_digest": "", "adjust": [], "design": {}, "n_events": None}
            | {"roles_vary": False, "class_shares": {}, "test_overlap": float(label in repeated)}
            for label, info in old["datasets"].items()
        },
        "further_metrics": {},
    }


def _study_from_2(old: Stored) -> Stored:
    def job(stored: Stored) -> Stored:
        return stored | {"config": _with_moved_targets(stored["config"])}

    return old | {
        "jobs": [job(each) for each in old["jobs"]],
        "references": {label: job(each) for label, each in old["references"].items()},
        "config": _with_moved_targets(old["config"]),
    }


def _with_moved_targets(config: Any) -> Any:
    if not isinstance(config, dict):
        return config
    moved = {key: _with_moved_targets(value) for key, value in config.items()}
    if (target := str(moved.get("_target_"))) in _MOVED_TARGETS:
        moved["_target_"] = _MOVED_TARGETS[target]
    return moved


RECORD_STEPS: Steps = {1: _record_from_1}
STUDY_STEPS: Steps = {1: _study_from_1, 2: _study_from_2}
