"""Metrics: what each one computes from a record, and how it is read."""
