"""Telling a file's format by its first bytes, and naming the formats that are not read."""

import re
from typing import IO

from benchbed.errors import UserError

_READ = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ",
    "zip": rb"PK\x03\x04",
    "Excel": rb"\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\x00\x01]",
    "SPSS": rb"\$FL[23]",
    "SPSS portable": rb".{40}ASCII SPSS PORT FILE",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "MATLAB": rb"MATLAB 5\.0",
}
_UNPACK = "Unpack it, and give the table inside."
_FROM_R = 'In R, load it, and save the table with write.csv(x, "table.csv").'
_FROM_PANDAS = "Load the table into a pandas data frame, and save it with to_csv or to_parquet."
#: What the file is, its first bytes, and the way forward.
_NOT_READ = (
    (
        "a GEO series matrix",
        rb"!Series_",
        "Save its lines from ID_REF to the last probe as one file. In a second, give each "
        "sample's accession and outcome a row, from its !Sample_ lines. Then read the first with "
        "dataset.transpose=true dataset.join=SECOND.csv.",
    ),
    ("a GEO SOFT file", rb"\^(DATABASE|SERIES|PLATFORM|SAMPLE) = ", _FROM_R),
    ("an R object (RDS)", rb"[XB]\n\x00\x00\x00[\x02\x03]", _FROM_R),
    ("an R workspace (RData)", rb"RD[XAB][23]\n", _FROM_R),
    ("a MATLAB 7.3 file", rb"MATLAB 7\.3", "In MATLAB, save it again with the option -v7."),
    (
        "a SAS catalog of value labels",
        rb"\x00{12}\xc2\xea\x81\x63",
        "Give the .sas7bdat file beside it.",
    ),
    ("a SAS CPORT file", rb"\*\*COMPRESSED\*\* ", "In SAS, restore it with PROC CIMPORT."),
    ("an HDF5 file", rb"\x89HDF\r\n", _FROM_PANDAS),
    ("a NetCDF file", rb"CDF[\x01\x02\x05]", _FROM_PANDAS),
    ("an Arrow (Feather) file", rb"ARROW1\x00", _FROM_PANDAS),
    ("a NumPy array", rb"\x93NUMPY", _FROM_PANDAS),
    ("a Python pickle", rb"\x80[\x02-\x05]", _FROM_PANDAS),
    ("a Matrix Market file", rb"%%MatrixMarket", _FROM_PANDAS),
    ("JSON", rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:', _FROM_PANDAS),
    ("an SQLite database", rb"SQLite format 3\x00", "Export one table or query as CSV."),
    (
        "a web page or XML",
        rb"(?i)\s*<(!doctype|html|\?xml)",
        "If it was a download, fetch the raw file. Otherwise save its table as CSV.",
    ),
    ("a PDF document", rb"%PDF-", "Copy its table into a spreadsheet."),
    ("a tar archive", rb".{257}ustar(\x00|  \x00)", _UNPACK),
    ("a Zstandard file", rb"\x28\xb5\x2f\xfd", _UNPACK),
    ("a RAR archive", rb"Rar!\x1a", _UNPACK),
    ("a 7-Zip archive", rb"7z\xbc\xaf", _UNPACK),
)


def format_of(stream: IO[bytes], name: str) -> str:
    """A key of `_READ`, or "text". The stream is left at its start."""
    start = stream.read(512)
    stream.seek(0)
    for what, signature, remedy in _NOT_READ:
        if re.match(signature, start, re.DOTALL):
            raise UserError(f"'{name}' is {what}, which benchbed does not read. {remedy}")
    return next((kind for kind, mark in _READ.items() if re.match(mark, start, re.DOTALL)), "text")
