"""Metrics: what each one computes from a record, and how it is read."""

from benchbed.metrics.metric import Metric

__all__ = ["Metric"]
