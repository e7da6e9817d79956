"""Dependence between rows that nobody declared, found from arrays. It knows no family."""

from benchbed.design.detection.search import Dependence, find_dependence

__all__ = ["Dependence", "find_dependence"]
