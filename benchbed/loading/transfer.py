"""Sending a value to a new process, together with the code that the command has read."""

import pickle
import sys
from typing import Any

from benchbed.loading.snapshot import current, replace_current


def pack(value: Any) -> bytes:
    """Plugins travel as source, so `value` names them by their `_target_`."""
    return pickle.dumps((current(), current().importer.switch.base_path(), pickle.dumps(value)))


def unpack(packed: bytes) -> Any:
    """Raises UserError if this process has other code than the command."""
    snapshot, import_path, value = pickle.loads(packed)
    sys.path += [entry for entry in import_path if entry not in sys.path]
    snapshot.resume()
    replace_current(snapshot)
    return pickle.loads(value)
