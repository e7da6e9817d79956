"""The metrics that `metrics=[...]` names: built-in ones, scorers, files and entry points."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from benchbed.errors import UserError, unknown
from benchbed.loading.fingerprint import check_unchanged, fingerprint
from benchbed.loading.targets import defined_in, load_file, locate
from benchbed.metrics.inputs import PUBLIC, is_required
from benchbed.metrics.metric import Metric
from benchbed.metrics.standard import STABILITY, STANDARD

ENTRY_POINTS = "benchbed.metrics"
#: What a function may say of itself, as attributes or in its YAML file.
_PROPERTIES = ("label", "lower_is_better", "bounds", "chance", "description", "task")
_OTHER_COLUMNS = ("method", "dataset", "split", "status", "reused", "reason", "selected", "tuned")


def load_metrics(words: Sequence[str | Callable[..., Any]]) -> dict[str, Metric]:
    """By name. One that every results.csv has already is left out."""
    found: dict[str, Metric] = {}
    for word in dict.fromkeys(words):
        for metric in () if word in STANDARD or word == STABILITY.name else _load(word):
            if metric.name in (*found, *STANDARD, STABILITY.name, *_OTHER_COLUMNS):
                raise UserError(
                    f"results.csv already has a column '{metric.name}'. Rename that function."
                )
            found[metric.name] = metric
    return found


def _load(word: str | Callable[..., Any]) -> list[Metric]:
    if callable(word):
        return [_metric(word.__name__, word, word, {})]
    built_in = {path.name.removesuffix(".yaml"): path for path in _built_in()}
    if word in built_in:
        settings = yaml.safe_load(built_in[word].read_bytes())
        return [_from_target(word, settings.pop("_target_"), settings)]
    file, _, name = word.rpartition(":") if ".py:" in word else (word, "", "")
    if file.endswith(".py"):
        return _from_file(Path(file).expanduser().resolve(), name)
    from sklearn.metrics import get_scorer_names

    from benchbed.metrics.scorers import Scorer

    if word in get_scorer_names():
        return [Metric(word, word, formula=Scorer(word))]
    points = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
    if word not in points:
        raise unknown("metric", word, [*built_in, *points, *get_scorer_names()])
    return [_from_target(word, points[word], {})]


def _built_in() -> list[Any]:
    return [path for path in (files("benchbed.conf") / "metric").iterdir() if ".yaml" in path.name]


def _from_file(path: Path, only: str) -> list[Metric]:
    functions = {k: v for k, v in defined_in(load_file(path)).items() if inspect.isfunction(v)}
    # Beside its metrics, a file may hold functions that they call.
    names = [only] if only else [name for name, each in functions.items() if _takes_inputs(each)]
    if not functions and not names:
        raise UserError(f"{path.name} defines no function. A metric is a function of {_LIST}.")
    return [_from_target(name, f"{path}:{name}", {}) for name in names or functions]


_LIST = f"{', '.join(PUBLIC[:-1])} or {PUBLIC[-1]}"


def _takes_inputs(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters
    required = {name for name, each in parameters.items() if is_required(each)}
    return required <= set(PUBLIC) and not parameters.keys().isdisjoint(PUBLIC)


def _from_target(name: str, target: str, settings: Mapping[str, Any]) -> Metric:
    code = {"code": fingerprint([target])}
    return _metric(name, locate(target), _Located(target), {**settings, **code})


def _metric(name: str, function: Any, formula: Any, settings: Mapping[str, Any]) -> Metric:
    if not callable(function) or not _takes_inputs(function):
        raise UserError(f"The metric {name} must take its arguments by name, from {_LIST}.")
    said = {key: getattr(function, key) for key in _PROPERTIES if hasattr(function, key)}
    said = {"label": name, **said, **settings}
    if not isinstance(said.get("lower_is_better", False), bool):
        raise UserError(f"{name}.lower_is_better is True or False.")
    low, high = said.pop("bounds", (-math.inf, math.inf))
    of_rows = any(key.startswith("y_") for key in inspect.signature(function).parameters)
    return Metric(
        name,
        kind="prediction" if of_rows else "selection",
        bounds=(float(low), float(high)),
        formula=formula,
        **said,
    )


@dataclass(frozen=True)
class _Located:
    """A function by its name, so that it can be sent to another process."""

    target: str

    @property
    def __wrapped__(self) -> Any:
        """Gives `inspect.signature` the function's own arguments."""
        return locate(self.target)

    def __call__(self, **inputs: Any) -> Any:
        value = self.__wrapped__(**inputs)
        check_unchanged([self.target])
        return value
