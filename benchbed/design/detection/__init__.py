"""Dependence between rows that nobody declared, found from arrays. It knows no family."""

from benchbed.design.detection.search import Dependence, dependence_in_columns, find_dependence

__all__ = ["Dependence", "dependence_in_columns", "find_dependence"]
