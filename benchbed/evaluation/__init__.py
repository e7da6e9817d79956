"""Splits, preparation, cells, records and metrics."""
