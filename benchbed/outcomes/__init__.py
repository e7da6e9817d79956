"""The families of outcomes, a file each. `benchbed.tasks` lists them. None knows of a design."""

from benchbed.outcomes.family import Family
from benchbed.outcomes.loss import Loss, Weights

__all__ = ["Family", "Loss", "Weights"]
