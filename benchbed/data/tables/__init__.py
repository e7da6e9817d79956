"""Reading a user's table: from a file to typed columns, and from those to a `Dataset`."""

from benchbed.data.tables.cleaning import Features, to_dataset, to_features
from benchbed.data.tables.missing import Codes
from benchbed.data.tables.names import Columns
from benchbed.data.tables.reading import load_table, read_table

__all__ = ["Codes", "Columns", "Features", "load_table", "read_table", "to_dataset", "to_features"]
