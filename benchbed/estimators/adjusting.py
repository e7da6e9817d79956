"""How an estimator meets the columns that are in every model, and are no candidates."""

from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from benchbed.estimators.reading import Selection
from benchbed.estimators.routing import parts_of, takes_adjust


class Adjustment(Enum):
    #: There are no such columns, or the estimator only has to predict from them.
    PLAIN = "plain"
    #: Its `fit` is told which they are.
    CONDITIONED = "conditioned"
    #: It predicts and has no `get_support`, so it gets them like any other column.
    ORDINARY = "ordinary"
    #: It selects or ranks the candidates alone.
    WITHHELD = "withheld"

    @classmethod
    def of(cls, estimator: Any, is_needed: bool, as_predictor: bool) -> "Adjustment":
        if is_needed and takes_adjust(estimator):
            return cls.CONDITIONED
        if not is_needed or as_predictor:
            return cls.PLAIN
        only_predicts = hasattr(estimator, "predict") and not _selectors(estimator)
        return cls.ORDINARY if only_predicts else cls.WITHHELD

    @property
    def caveat(self) -> str | None:
        return _CAVEATS.get(self)

    def holds_in_predictions(self, estimator: Any, answer: Selection, adjusted: np.ndarray) -> bool:
        """If not, the downstream model predicts, from the selection and the adjusted columns."""
        if self is Adjustment.CONDITIONED:
            # A selector's `transform` drops them before the next step.
            return all(part is _last_step(estimator) for part in _selectors(estimator))
        if self is Adjustment.ORDINARY:
            return answer.selected is None or bool(answer.selected[adjusted].all())
        return self is Adjustment.PLAIN


_CAVEATS = {
    Adjustment.ORDINARY: "It cannot condition on the adjusted columns, so it takes them as "
    "ordinary ones, which it may penalise. They are in the model that is scored.",
    Adjustment.WITHHELD: "It cannot condition on the adjusted columns, so it chose among the "
    "others without them, and may choose a column that only follows them. They are in the "
    "downstream model, which is scored.",
}


def without_adjusted(answer: Selection, adjusted: np.ndarray) -> Selection:
    """Whatever the estimator said, an adjusted feature is in no finding and has no score."""
    if not adjusted.any():
        return answer
    sets, chances = answer.sets, answer.set_probabilities
    if sets is not None:
        # A set that holds an adjusted feature claims nothing about the others.
        kept = [k for k, each in enumerate(sets) if not adjusted[each].any()]
        sets, chances = [sets[k] for k in kept], chances and [chances[k] for k in kept]
    together = ([j for j in each if not adjusted[j]] for each in answer.interactions)
    return replace(
        answer,
        selected=None if answer.selected is None else answer.selected & ~adjusted,
        scores=None if answer.scores is None else np.where(adjusted, np.nan, answer.scores),
        sets=sets,
        set_probabilities=chances,
        interactions=[each for each in together if len(each) > 1],
    )


def _selectors(estimator: Any) -> list[Any]:
    return [part for part in parts_of(estimator) if hasattr(part, "get_support")]


def _last_step(part: Any) -> Any:
    if isinstance(part, Pipeline):
        return _last_step(part.steps[-1][1])
    is_search = hasattr(part, "best_estimator_") and not hasattr(part, "get_support")
    return _last_step(part.estimator) if is_search else part
