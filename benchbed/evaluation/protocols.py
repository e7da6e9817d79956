"""The built-in splitters, under the `_target_` paths of format 1."""

from benchbed.model_selection import Full, Holdout, KFold, Official

__all__ = ["Full", "Holdout", "KFold", "Official"]
