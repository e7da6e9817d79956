"""`benchbed predict`: a saved model's predictions of a file of new rows, as CSV."""

import io
import re
import sys
import zlib
from collections.abc import Mapping, Sequence
from lzma import LZMAError
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from benchbed.cli.output import make_console
from benchbed.config.settings import as_path
from benchbed.data.clean.names import Header
from benchbed.data.read.cells import text_of
from benchbed.errors import UserError, unknown
from benchbed.model.files import load, model_file
from benchbed.report.files import as_plain_text
from benchbed.results.atomic import write_atomically
from benchbed.terminal_text import printable

_READER_KEYS = ("header", "encoding", "separator", "decimal", "sheet", "transpose")
_FLAGS = ("header", "transpose")
_KEYS = ("out", "id", "trusted", *_READER_KEYS)
_USAGE = "benchbed predict DIR NEW.csv out=FILE.csv"
#: pandas compresses a file that ends so.
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}
_OTHER_FORMATS = re.compile(
    r"\.(xls[xmb]?|ods|parquet|feather|arrow|arff|tsv|tab|json|jsonl|dta|sav|zsav|xpt|sas7bdat|mat"
    r"|rds|h5|pkl|html|tar|tgz|zst|7z|rar)(\.(gz|bz2|xz|zip))?$",
    re.IGNORECASE,
)


def predict(words: Sequence[str]) -> int:
    paths = [as_path(word) for word in words if "=" not in word or as_path(word).exists()]
    settings = _settings([word for word in words if as_path(word) not in paths])
    if len(paths) != 2:
        raise UserError(f"Name a result folder or a model, and a file of new rows: {_USAGE}")
    file, new = model_file(paths[0]), paths[1]
    out = as_path(settings["out"]) if "out" in settings else None
    model = load(file, re.findall(r"""[^\s\[\],'"]+""", settings.get("trusted", "")))
    reader = {key: settings[key] for key in _READER_KEYS if key in settings}
    try:
        table = model.load_rows(new, [settings["id"]] if "id" in settings else [], **reader)
        ids = _ids(table.frame, settings["id"]) if "id" in settings else None
        if out is not None:
            _check_out(out, new, None if ids is None else str(ids.name))
        notes = list(table.notes)
        predictions = model.predict_with_notes(table.frame, notes, table.notation)
    except UserError as error:
        raise UserError(_with_own_keys(str(error))) from error
    log = make_console(stderr=True)
    for note in notes:
        log.print(f"Warning: {_with_own_keys(note)}", style="yellow", soft_wrap=True)
    if ids is not None:
        if ids.name in predictions:
            raise UserError(f"The output has a column '{ids.name}' of its own. Rename the id.")
        predictions.insert(0, ids.name, ids)
    if out is None:
        sys.stdout.write(printable(_as_csv(predictions).decode()))
    else:
        write_atomically(out, _as_csv(predictions, out))
        make_console().print(f"Predicted {len(predictions):,} row(s): {out}", soft_wrap=True)
    return 0


def _ids(frame: pd.DataFrame, given: str) -> pd.Series:
    """As written, so that 007 stays 007."""
    header = Header(frame.columns)
    name = header.one(given, "id")
    cells = frame.iloc[:, header.names.index(name)]
    if cells.dtype.kind == "f" and (cells.dropna() % 1 != 0).any():
        return cells.rename(as_plain_text(name))
    return pd.Series(text_of(cells), dtype="str", name=as_plain_text(name)).fillna("")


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


def _check_out(out: Path, new: Path, id_name: str | None) -> None:
    if out.is_dir() or _OTHER_FORMATS.search(out.name):
        raise UserError(f"out names a CSV file, which '{out}' is not. Try out=predictions.csv.")
    if (out.exists() or out.is_symlink()) and not _holds_predictions(out, id_name):
        raise UserError(
            f"out would replace '{out}', which is not an earlier file of predictions. "
            "Name another file."
        )
    if out.exists() and new.exists() and out.samefile(new):
        raise UserError(f"out would replace '{out}', which holds the new rows. Name another file.")


def _holds_predictions(file: Path, id_name: str | None) -> bool:
    """Whether its header is one that `predict` writes, with no column added but this id."""
    if not file.is_file():
        return False
    try:
        compression = _COMPRESSIONS.get(file.suffix.lower())
        header = pd.read_csv(file, nrows=0, compression=compression).columns.tolist()
    except (OSError, ValueError, EOFError, LZMAError, BadZipFile, zlib.error):
        return False
    first, *rest = header[1:] if len(header) > 1 and header[0] == id_name else header
    by_class = len(rest) > 1 and all(name.startswith("probability.") for name in rest)
    return first == "prediction" and (by_class or rest in (["low", "high"], ["risk"]))


def _with_own_keys(message: str) -> str:
    return re.sub(rf"\bdataset\.(?={'|'.join(_READER_KEYS)})", "", message)


def _as_csv(predictions: pd.DataFrame, out: Path | None = None) -> bytes:
    """Compressed, if the name of `out` says so."""
    text = predictions.select_dtypes(exclude=["number", "bool"])
    table = predictions.assign(**{name: cells.map(as_plain_text) for name, cells in text.items()})
    options = {"method": _COMPRESSIONS.get(out.suffix.lower())} if out else {"method": None}
    if out and options["method"] == "zip":
        options["archive_name"] = out.stem.removesuffix(".csv") + ".csv"
    content = io.BytesIO()
    table.to_csv(content, index=False, lineterminator="\n", errors="replace", compression=options)
    return content.getvalue()
