"""Data sets: their type, verified downloads, and reading a table."""

from benchbed.data.dataset import Dataset, Roles
from benchbed.data.sparse_frame import SparseFrame

__all__ = ["Dataset", "Roles", "SparseFrame"]
