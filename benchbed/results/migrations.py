"""Bringing what an earlier release stored up to today's format, one version at a time.

A step renames, moves or converts. A key that was only added needs none: see `formats._ADDED`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.special import ndtr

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
        explanation = stored["explanation"] and _explanation_from_2(stored["explanation"])
        return stored | {
            "config": _with_moved_targets(stored["config"]),
            "explanation": explanation,
        }

    return old | {
        "jobs": [job(each) for each in old["jobs"]],
        "references": {label: job(each) for label, each in old["references"].items()},
        "config": _with_moved_targets(old["config"]),
    }


def _explanation_from_2(old: Stored) -> Stored:
    """Its curves came from the method's own predictions. Only hazard ratios had a regression."""
    leads, others = {each["features"][0]: each for each in old["findings"]}, old["others"]
    curves = {name: _curve_from_2(each) for name, each in leads.items() if each["effect"]}
    note = (
        "An earlier release computed these curves, as accumulated local effects of the method's "
        "own predictions. Run the command again for each effect's size and interval."
    )
    return old | {
        "settled": not any("inference has not settled" in each for each in old["notes"]),
        "regression": None,
        "effects": [
            _effect_from_2(name, ratio, each["effect"], at == 0)
            for name, each in leads.items()
            for at, ratio in enumerate(each["hazard_ratios"])
        ],
        "curves": curves,
        "subgroups": [],
        "others": {
            name: "related" if k == "related" else "undecided" for name, k in others.items()
        },
        "related_alone": [name for name, kind in others.items() if kind != "none"],
        "by_class": {},
        "risk_groups": [group | {"at_risk": []} for group in old["risk_groups"]],
        "notes": [*old["notes"], note] if curves else old["notes"],
    }


def _curve_from_2(finding: Stored) -> Stored:
    old: Stored = finding["effect"]
    (output, *path), points = old["change"], old["points"]
    known = np.array(old["values"][output])[: len(points) - (points[-1] is None)]
    missing_differs = len(known) in path
    if finding["direction"] == "mixed" and len(known) > 2 and not missing_differs:
        inner = [int(at) for at in (known.argmax(), known.argmin()) if 0 < at < len(known) - 1]
        path = [0, inner[0], len(known) - 1] if inner else path
    return old | {"output": output, "path": path, "missing_differs": missing_differs, "steps": []}


def _effect_from_2(name: str, old: Stored, curve: Stored, leads: bool) -> Stored:
    """A ratio for a step of one standard deviation held from any value."""
    start, end, is_line = old["base"], old["point"], old["step"] is not None
    if is_line:
        start, end = curve["points"][0], curve["points"][0] + old["step"]
    error = np.log(old["high"] / old["low"]) / 2 / 1.96
    return {
        "feature": name,
        "role": "finding",
        "start": start,
        "end": end,
        "measure": "hazard_ratio",
        "estimate": old["ratio"],
        "low": old["low"],
        "high": old["high"],
        "p_value": float(2 * ndtr(-abs(np.log(old["ratio"])) / max(error, 1e-12))),
        "scope": "overall",
        "leads": leads,
        "shape": "line" if is_line else "",
        "differs": False,
        **dict.fromkeys(("label", "given")),
        **dict.fromkeys(("instead_of", "separated", "modifier"), ""),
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
