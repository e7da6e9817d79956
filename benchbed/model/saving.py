"""A model's file: a zip of JSON and NumPy arrays, with no pickle. docs/model.md describes it."""

import io
import json
import math
import warnings
import zipfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from benchbed.data.encoded import Schema
from benchbed.data.schema import Column, TableSchema
from benchbed.errors import UserError
from benchbed.loading.targets import describe, load_files_of
from benchbed.model import steps as s
from benchbed.model.calibration import CALIBRATIONS
from benchbed.model.fitted import FittedModel
from benchbed.model.inputs import Input
from benchbed.model.migrations import upgraded
from benchbed.model.outcome_columns import OutcomeColumns
from benchbed.model.raw import Model
from benchbed.preprocessing import Preprocessor
from benchbed.tasks import as_task

FORMAT = 2
_DESCRIPTION, _ESTIMATOR = "model.json", "estimator.skops"
_STEPS = (
    *(s.Take, s.Standardise, s.Scale, s.Linear, s.Apply, s.Clip),
    *(s.Kernel, s.Votes, s.Spline, s.Trees, s.Nearest, s.Sum, s.Join),
)
#: All that a file can name.
_TYPES = {
    kind.__name__: kind for kind in (*_STEPS, *CALIBRATIONS.values(), Input, Column, OutcomeColumns)
}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    OSError,
)
_TRIAL_ROWS = 40
_ROW_FREE_MODULES = ("sklearn.linear_model.", "sklearn.naive_bayes", "sklearn.tree.")


class UnsavableError(Exception):
    """The message says why a model cannot be saved."""


def to_bytes(fitted: FittedModel) -> bytes:
    """The file, once it has been loaded back and seen to predict as `fitted` does."""
    model = Model(fitted)
    try:
        with warnings.catch_warnings(action="ignore"):
            data = _write(model)
            trial = _trial_rows(model.inputs)
            before = model.predict_values(trial)
            after = from_bytes(data, untrusted_types(data)).predict_values(trial)
    except Exception as error:  # A third party's estimator may raise anything.
        raise UnsavableError(f"Saving and loading it gave {describe(error)[:300]}") from error
    if not _agree(before, after):
        raise UnsavableError("A saved copy of it predicted other values.")
    return data


def from_bytes(data: bytes, trusted: Collection[str] = ()) -> Model:
    """`trusted` names the types that a third party's estimator may use beyond skops's own list."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            plain = json.loads(archive.read(_DESCRIPTION))
            if plain["format"] > FORMAT:
                raise UserError(
                    f"The model has format {plain['format']}, from a newer benchbed; this one "
                    f"reads up to {FORMAT}. Upgrade to use it."
                )
            parts = {key: _from_plain(value, archive) for key, value in upgraded(plain).items()}
            if _ESTIMATOR in archive.namelist():
                return _assemble(parts, _load_estimator(archive.read(_ESTIMATOR), trusted))
            model = _assemble(parts, None)
            row = _trial_rows(model.inputs)[:1]
            model.predict_values(np.vstack([row, np.nan * row]))
            return model
    except UserError:
        raise
    except _DAMAGE as error:
        raise UserError(
            f"The file is damaged, or is not a benchbed model ({describe(error)[:200]}). "
            "Run the command that made it again."
        ) from error


def untrusted_types(data: bytes) -> list[str]:
    """What `from_bytes` must be told to trust."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if _ESTIMATOR not in archive.namelist():
            return []
        import skops.io

        return list(skops.io.get_untrusted_types(data=archive.read(_ESTIMATOR)))


def described(data: bytes) -> Model:
    """The model with a constant for its predictor: for its columns, with no estimator loaded."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        plain = upgraded(json.loads(archive.read(_DESCRIPTION))) | {"steps": None}
        return _assemble({key: _from_plain(value, archive) for key, value in plain.items()}, None)


def may_hold_rows(data: bytes) -> bool:
    """Whether training rows are among its numbers. Of a third party's estimator, few are known."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if _ESTIMATOR in archive.namelist():
            with zipfile.ZipFile(io.BytesIO(archive.read(_ESTIMATOR))) as estimator:
                module = json.loads(estimator.read("schema.json"))["__module__"]
            return not module.startswith(_ROW_FREE_MODULES)
        kinds = set[object]()
        json.loads(archive.read(_DESCRIPTION), object_hook=lambda part: kinds.add(part.get("type")))
    return not kinds.isdisjoint(step.__name__ for step in (s.Kernel, s.Nearest))


def _write(model: Model) -> bytes:
    fitted, files = model.fitted, dict[str, bytes]()
    prepared, steps = fitted.preprocessor, None
    columns = np.arange(len(prepared.feature_of))
    if hasattr(fitted.predictor, "to_steps"):
        columns, steps = s.first_columns(fitted.predictor.to_steps(), len(columns))
    elif fitted.predictor is not None:
        import skops.io

        files[_ESTIMATOR] = skops.io.dumps(fitted.predictor)
    # A column that the predictor ignores is taken from one more input, which is always missing.
    input_of = np.full(len(fitted.schema.features), len(model.inputs))
    input_of[fitted.needed] = np.arange(len(model.inputs))
    scaler, effect_of = prepared.standardiser, prepared.effect_of[columns]
    parts = {
        "format": FORMAT,
        "task": str(fitted.schema.task),
        "classes": fitted.schema.classes,
        "inputs": model.inputs,
        "exposure": model.exposure,
        "input_of": input_of[prepared.feature_of[columns]],
        "level_of": prepared.level_of[columns],
        "fillers": prepared.fillers[columns],
        "standardise": scaler and s.Standardise(**vars(scaler.only(columns))),
        "effect_of": np.where(effect_of < 0, -1, np.cumsum(effect_of >= 0) - 1),
        "effects": prepared.effects[effect_of[effect_of >= 0]],
        "steps": steps,
        "guess": fitted.guess,
        "class_shares": fitted.class_shares,
        "calibration": fitted.calibration,
        "target": fitted.target,
    }
    plain = {key: _to_plain(value, files) for key, value in parts.items()}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in {_DESCRIPTION: json.dumps(plain).encode(), **files}.items():
            # A `ZipInfo` has a fixed date, so equal models are equal files.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return content.getvalue()


def _assemble(parts: dict[str, Any], predictor: Any) -> Model:
    inputs, shares = parts["inputs"], parts["class_shares"]
    names = [*(each.column.name for each in inputs), ""]
    per = parts["exposure"]
    table = TableSchema() if per is None else TableSchema({per.name: per}, exposure=per.name)
    schema = Schema(as_task(parts["task"]), names, {}, parts["classes"], None, table)
    input_of, level_of, fillers = (parts[k] for k in ("input_of", "level_of", "fillers"))
    # Format 1 has no effects of levels.
    effect_of = parts.get("effect_of", np.full(len(input_of), -1))
    effects = parts.get("effects", np.zeros((0, 1)))
    prepared = Preprocessor(input_of, level_of, fillers, parts["standardise"], effect_of, effects)
    if parts["steps"] is not None:
        predictor = _StepsPredictor(parts["steps"], np.flatnonzero(shares))
    fitted = FittedModel(schema, prepared, predictor, parts["guess"], shares, parts["calibration"])
    fitted = replace(fitted, target=parts["target"])
    return Model(replace(fitted, ranges=dict.fromkeys(range(len(inputs)), (0.0, 0.0))), inputs)


@dataclass(frozen=True, eq=False)
class _StepsPredictor:
    #: They give a value, or a score for each of `classes`.
    steps: Sequence[s.Step]
    classes: np.ndarray

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return s.run(self.steps, X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        outputs = self.decision_function(X)
        return self.classes[outputs.argmax(axis=1)] if len(self.classes) else outputs[:, 0]


def _load_estimator(data: bytes, trusted: Collection[str]) -> Any:
    import skops.io

    needed = skops.io.get_untrusted_types(data=data)
    if not set(needed) <= set(trusted):
        raise UserError(
            "The model holds an estimator whose loading runs code that benchbed cannot vouch for. "
            f"If you trust the file and these types, name them: 'trusted=[{','.join(needed)}]' "
            "on the command line, or the list `trusted` in Python."
        )
    try:
        load_files_of(needed)
        return skops.io.loads(data, trusted=needed)
    except Exception as error:
        raise UserError(
            f"The model's estimator cannot be loaded ({describe(error)[:200]}). Install the "
            "packages that it was fitted with, at the versions in its folder's summary.json."
        ) from error


def _to_plain(value: Any, files: dict[str, bytes]) -> Any:
    if isinstance(value, np.ndarray):
        name, content = f"arrays/{len(files)}.npy", io.BytesIO()
        np.save(content, value, allow_pickle=False)
        files[name] = content.getvalue()
        return {"array": name}
    if type(value) in _TYPES.values():
        given = {each.name: _to_plain(getattr(value, each.name), files) for each in fields(value)}
        return {"type": type(value).__name__, **given}
    if isinstance(value, list | tuple):
        return [_to_plain(each, files) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    # JSON has no NaN and no infinity.
    return {"float": str(value)} if isinstance(value, float) and not math.isfinite(value) else value


def _from_plain(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case {"array": name}:
            return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        case {"float": text}:
            return float(text)
        case {"type": name, **given}:
            return _TYPES[name](
                **{str(key): _from_plain(each, archive) for key, each in given.items()}
            )
        case list():
            return [_from_plain(each, archive) for each in value]
    return value


def _trial_rows(inputs: Sequence[Input]) -> np.ndarray:
    """Values from all over the training ranges, with a few missing."""
    rng = np.random.default_rng(0)
    shares = rng.random((_TRIAL_ROWS, len(inputs)))
    values = np.empty(shares.shape)
    for j, each in enumerate(each.column for each in inputs):
        if each.kind == "label":
            values[:, j] = np.floor(shares[:, j] * len(each.levels))
        else:
            low, high = np.nan_to_num([each.low, each.high], posinf=1, neginf=0)
            values[:, j] = (1 - shares[:, j]) * low + shares[:, j] * high
    return np.where(rng.random(shares.shape) < 0.1, np.nan, values)


def _agree(before: pd.DataFrame, after: pd.DataFrame) -> bool:
    """Up to rounding, which may tip a tie between classes."""
    first, second = (each.select_dtypes(float).to_numpy() for each in (before, after))
    tolerance = 1e-6 * np.nanmax(np.abs(first))
    return bool(np.allclose(first, second, rtol=0, atol=tolerance, equal_nan=True))
