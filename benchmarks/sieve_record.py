"""`sieve`'s results at fixed seeds, for each task, design and size.

It prints how they differ from sieve_record.json, and `--write` records them again. A change that
should alter no result must show none. The chains amplify rounding, so compare on one machine.
"""

import argparse
import json
import time
import warnings
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter

from benchbed.methods import Sieve
from benchbed.tasks import censored

RECORD = Path(__file__).with_suffix(".json")
ROWS = {"short": 200, "long": 9000}
#: Each task on independent rows, each design on a number, and some combinations.
CASES = (
    *("number", "binary", "multiclass", "survival"),
    *("number-groups", "number-order", "number-weights", "number-adjust", "number-groups-order"),
    *("binary-order", "binary-groups", "survival-weights-adjust"),
)


def problem(name: str) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """Correlated columns, with a clear line, a product, and a step that is left in doubt."""
    size, task, *parts = name.split("-")
    rng, n = np.random.default_rng(0), ROWS[size]
    X = lfilter([1], [1, -0.7], rng.normal(size=(n, 12))) * 0.7
    X[:, 1], X[:, 9] = X[:, 0] + 0.1 * X[:, 1], np.exp(X[:, 9])
    groups, order, noise = rng.integers(n // 8, size=n), rng.permutation(n), rng.normal(size=n)
    if "order" in parts:
        noise = lfilter([0.6], [1, -0.8], noise)[order]
    if "groups" in parts:
        noise = 0.7 * (noise + rng.normal(size=n)[groups])
    latent = X[:, 0] + X[:, 4] * X[:, 7] + 8 / np.sqrt(n) * (X[:, 9] > 1) + noise
    times, ends = np.exp(-latent).round(1) + 0.1, rng.exponential(4, n)
    y = {
        "number": latent,
        "binary": latent > 0,
        "multiclass": np.digitize(latent, [-0.5, 1]),
        "survival": censored(np.minimum(times, ends), times <= ends),
    }[task]
    design = {"groups": groups, "order": order, "weights": rng.uniform(1, 3, n), "adjust": [3]}
    return X, y, {part.replace("weights", "sample_weight"): design[part] for part in parts}


def result(name: str) -> dict[str, Any]:
    X, y, design = problem(name.removesuffix("-panel"))
    goal = "predict" if name.endswith("-panel") else "discover"
    fitted = Sieve(goal=goal, random_state=0, n_jobs=1).fit(X, y, **design)
    predict = getattr(fitted, "predict_proba", fitted.predict)
    return {
        "sets": [each.tolist() for each in getattr(fitted, "sets_", ())],
        "probabilities": np.round(getattr(fitted, "set_probabilities_", []), 4).tolist(),
        "interactions": [list(each) for each in getattr(fitted, "interactions_", ())],
        "scores": fitted.feature_importances_.round(4).tolist(),
        "predictions": predict(X[:3]).round(4).ravel().tolist(),
    }


def names() -> Iterator[str]:
    yield from (f"{size}-{case}" for size in ROWS for case in CASES)
    yield "short-number-panel"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="*", help="of the cases, as in 'short-*'")
    parser.add_argument("--write", action="store_true")
    given = parser.parse_args()
    record = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    warnings.simplefilter("ignore")
    n_changed = 0
    for name in (each for each in names() if fnmatch(each, given.pattern)):
        start, old = time.process_time(), record.get(name, {})
        record[name] = new = result(name)
        changed = [key for key in new if new[key] != old.get(key)]
        n_changed += bool(changed)
        print(f"{name} ({time.process_time() - start:.1f} s):", "changed" if changed else "same")
        for key in changed:
            print(f"    {key}: {old.get(key)} -> {new[key]}", flush=True)
    if given.write:
        lines = (f" {json.dumps(name)}: {json.dumps(each)}" for name, each in record.items())
        RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    elif n_changed:
        raise SystemExit(f"{n_changed} changed. If that was meant, add --write.")


if __name__ == "__main__":
    main()
