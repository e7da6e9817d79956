"""`benchbed predict`: a saved model's predictions of a file of new rows, as CSV."""

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from benchbed.cli.output import make_console
from benchbed.config.settings import as_path
from benchbed.errors import UserError, unknown
from benchbed.model.files import load, model_file
from benchbed.model.inputs import Text
from benchbed.model.new_cells import as_decimal
from benchbed.model.new_rows import load_new_rows
from benchbed.report.files import as_plain_text
from benchbed.results.atomic import write_atomically
from benchbed.terminal_text import printable

_READER_KEYS = ("header", "encoding", "separator", "sheet", "transpose")
_FLAGS = ("header", "transpose")
_KEYS = ("out", "trusted", "decimal", *_READER_KEYS)
_USAGE = "benchbed predict DIR NEW.csv out=FILE.csv"


def predict(words: Sequence[str]) -> int:
    paths = [as_path(word) for word in words if "=" not in word or as_path(word).exists()]
    settings = _settings([word for word in words if as_path(word) not in paths])
    if len(paths) != 2:
        raise UserError(f"Name a result folder or a model, and a file of new rows: {_USAGE}")
    file, new = model_file(paths[0]), paths[1]
    out = as_path(settings["out"]) if "out" in settings else None
    if out is not None:
        _check_out(out, new)
    model = load(file, re.findall(r"""[^\s\[\],'"]+""", settings.get("trusted", "")))

    notes: list[str] = []
    reader = {key: settings[key] for key in _READER_KEYS if key in settings}
    levels = {each.name: each.levels for each in model.inputs if isinstance(each, Text)}
    try:
        frame = load_new_rows(new, model.features, notes, levels=levels, **reader)
        predictions = model.predict_with_notes(frame, notes, as_decimal(settings.get("decimal")))
    except UserError as error:
        raise UserError(_with_own_keys(str(error))) from error
    log = make_console(stderr=True)
    for note in notes:
        log.print(f"Warning: {_with_own_keys(note)}", style="yellow", soft_wrap=True)
    text = _as_csv(predictions)
    if out is None:
        sys.stdout.write(printable(text))
    else:
        write_atomically(out, text.encode(errors="replace"))
        make_console().print(f"Predicted {len(predictions):,} row(s): {out}", soft_wrap=True)
    return 0


def _settings(words: Sequence[str]) -> Mapping[str, Any]:
    """Values are taken as typed. The reader's keys may be spelled as in training."""
    settings: dict[str, Any] = {}
    for word in words:
        key, _, value = word.removeprefix("dataset.").partition("=")
        if key not in _KEYS:
            raise unknown("setting of predict", key, _KEYS)
        if not value:
            raise UserError(f"{key} needs a value, as in: {_USAGE}")
        if key in _FLAGS and value.lower() not in ("true", "false"):
            raise unknown(key, value, ["true", "false"])
        settings[key] = value.lower() == "true" if key in _FLAGS else value
    return settings


def _check_out(out: Path, new: Path) -> None:
    if out.is_dir() or out.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".arff", ".tsv"):
        raise UserError(f"out names a CSV file, which '{out}' is not. Try out=predictions.csv.")
    if (out.exists() or out.is_symlink()) and not _holds_predictions(out):
        raise UserError(
            f"out would replace '{out}', which is not an earlier file of predictions. "
            "Name another file."
        )
    if out.exists() and new.exists() and out.samefile(new):
        raise UserError(f"out would replace '{out}', which holds the new rows. Name another file.")


def _holds_predictions(file: Path) -> bool:
    """Whether its header is one that `predict` writes, with no column added."""
    if not file.is_file():
        return False
    try:
        header = pd.read_csv(file, nrows=0).columns.tolist()
    except (OSError, ValueError):
        return False
    first, *rest = header
    by_class = len(rest) > 1 and all(name.startswith("probability.") for name in rest)
    return first == "prediction" and (by_class or rest in (["low", "high"], ["risk"]))


def _with_own_keys(message: str) -> str:
    return re.sub(r"\bdataset\.(?=header|encoding|separator|sheet|transpose)", "", message)


def _as_csv(predictions: pd.DataFrame) -> str:
    if predictions["prediction"].dtype.kind not in "biuf":
        predictions = predictions.assign(prediction=predictions["prediction"].map(as_plain_text))
    return str(predictions.to_csv(index=False, lineterminator="\n"))
