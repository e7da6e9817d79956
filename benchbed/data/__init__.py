"""Data sets: their type, verified downloads, and reading a table."""

from benchbed.data.dataset import Dataset, Roles

__all__ = ["Dataset", "Roles"]
