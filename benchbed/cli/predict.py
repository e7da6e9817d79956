"""`benchbed predict`: a saved model's predictions of a file of new rows, as CSV."""

import io
import re
import sys
import zlib
from collections.abc import Sequence
from lzma import LZMAError
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from benchbed.cli.model_command import ModelCommand, own_keys
from benchbed.cli.output import make_console
from benchbed.data.clean.names import Header
from benchbed.data.read.cells import text_of
from benchbed.errors import UserError
from benchbed.report.files import as_plain_text
from benchbed.results.atomic import write_atomically
from benchbed.terminal_text import printable

_OTHER_OUTPUTS = (["low", "high"], ["risk"], ["risk", "probability.event"])
#: pandas compresses a file that ends so.
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}
_OTHER_FORMATS = re.compile(
    r"\.(xls[xmb]?|ods|parquet|feather|arrow|arff|tsv|tab|json|jsonl|dta|sav|zsav|xpt|sas7bdat|mat"
    r"|rds|h5|pkl|html|tar|tgz|zst|7z|rar)(\.(gz|bz2|xz|zip))?$",
    re.IGNORECASE,
)


def predict(words: Sequence[str]) -> int:
    command = ModelCommand.read("predict", words, ["id"])
    id_name, out = command.settings.get("id"), command.out
    with own_keys():
        table = command.load_rows([id_name] if id_name else [])
        ids = _ids(table.frame, id_name) if id_name else None
        if out is not None:
            _check_out(out, command.new, None if ids is None else str(ids.name))
        notes = list(table.notes)
        predictions = command.model.predict_with_notes(
            table.frame, notes, table.notation, command.at
        )
    command.warn(notes)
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
    return first == "prediction" and (by_class or rest in _OTHER_OUTPUTS)


def _as_csv(predictions: pd.DataFrame, out: Path | None = None) -> bytes:
    """Compressed, if the name of `out` says so."""
    text = predictions.select_dtypes(exclude=["number", "bool"])
    table = predictions.assign(**{name: cells.map(as_plain_text) for name, cells in text.items()})
    options = {"method": _COMPRESSIONS.get(out.suffix.lower()) if out else None}
    if out and options["method"] == "zip":
        options["archive_name"] = out.stem.removesuffix(".csv") + ".csv"
    content = io.BytesIO()
    table.to_csv(content, index=False, lineterminator="\n", errors="replace", compression=options)
    return content.getvalue()
