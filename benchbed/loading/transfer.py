"""Sending a value to a new process, together with the code that the command has read."""

import pickle
from typing import Any

from benchbed.loading.snapshot import active


def pack(value: Any) -> bytes:
    return pickle.dumps((active(), pickle.dumps(value)))


def unpack(packed: bytes) -> Any:
    """The value's modules are imported only once the command's sources are in place."""
    snapshot, value = pickle.loads(packed)
    if snapshot is not None:
        snapshot.install()
    return pickle.loads(value)
