"""A fitted model, its file, and its predictions of new rows. See docs/model.md."""

from benchbed.model.calibration import Predictions
from benchbed.model.fitted import FittedModel

__all__ = ["FittedModel", "Predictions"]
