"""A model's file."""

from benchbed.model.fitted import FittedModel


class UnsavableError(Exception):
    """The message says why a model cannot be saved."""


def to_bytes(model: FittedModel) -> bytes:
    raise UnsavableError("this version has no model format")
