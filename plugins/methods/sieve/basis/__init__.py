"""The functions of the columns that terms are built from: held exactly, or by bins."""
