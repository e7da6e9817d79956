"""What an outcome is, and all that depends on it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from benchbed.outcomes.loss import Loss, Weights

#: The form of a prediction: a class with its probabilities, a number, or a log hazard ratio.
Kind = Literal["classification", "regression", "survival"]
Measure = Literal["difference", "ratio", "odds_ratio", "rate_ratio", "hazard_ratio"]
#: Of a working response. A row of less precision says nothing, and its value would be huge.
LOWEST_PRECISION = 1e-6
#: In Newton's step no row has less than this share of the mean precision.
LOWEST_SHARE = 0.05


class WorkingResponse(NamedTuple):
    """Values with normal errors, which stand in for a likelihood."""

    #: (outputs, rows)
    values: np.ndarray
    #: (rows,)
    precisions: np.ndarray

    @classmethod
    def newton(cls, predicted: np.ndarray, scores: np.ndarray, precisions: np.ndarray) -> Self:
        """Newton's step from `predicted`, with a floor under the precisions. It keeps the scores.

        Where some rows have no event, their effect runs off and their curvature vanishes, so the
        strongest effect would look weak (Hauck and Donner). The floor keeps their evidence.
        """
        floor = max(LOWEST_SHARE * float(precisions.mean()), LOWEST_PRECISION)
        precisions = np.maximum(precisions, floor)
        return cls((predicted + scores / precisions)[None], precisions)


class LeftOut(NamedTuple):
    """What the other rows predict for each row: (rows,) means, and their variances."""

    means: np.ndarray
    variances: np.ndarray


class Family(str, ABC):
    """Equal to its name, which is how plugins give a task and how results store it."""

    kind: ClassVar[Kind]
    #: What ranks methods unless `stats.metric` says otherwise.
    default_metric: ClassVar[str]
    #: How a column's effect is given. All but a difference are exp(a difference in outputs).
    measure: ClassVar[Measure]
    #: Of its regression, as in "a Cox model".
    model_name: ClassVar[str]
    #: Whether a larger target, or a later class, means more of one thing.
    is_ordered: ClassVar[bool] = True
    #: The variance-stabilising transform of a number, in which intervals are formed.
    stabiliser: ClassVar[str] = "identity"
    #: Whether a number is always whole.
    is_discrete: ClassVar[bool] = False
    takes_exposure: ClassVar[bool] = False
    #: Completes "It was fitted on ...", for a method that is given the `plain` family instead.
    plain_form: ClassVar[str] = ""

    @property
    def has_classes(self) -> bool:
        return self.kind == "classification"

    @property
    def is_censored(self) -> bool:
        return self.kind == "survival"

    @property
    def plain(self) -> "Family | None":
        """As which family a method fits it that knows only classes and numbers. None: it cannot."""
        return self

    @property
    def parameter(self) -> str:
        """The value of an estimator's `task` that asks for it."""
        return self.kind if self.plain in (self, None) else str(self)

    @property
    @abstractmethod
    def label(self) -> str:
        """Its name in a sentence."""

    @abstractmethod
    def check(self, y: np.ndarray, name: str) -> None:
        """Raise `UserError` if the target `name` cannot be of this family."""

    @abstractmethod
    def encode_target(
        self, y: np.ndarray, levels: Sequence[object] | None = None
    ) -> tuple[np.ndarray, list[str]]:
        """What methods are fitted on, and the label of each class code.

        `levels` orders an ordinal target's labels. The methods below take the encoded target.
        """

    @abstractmethod
    def strata(self, y: np.ndarray) -> np.ndarray:
        """The groups of rows that every split should share out evenly, numbered from 0."""

    @abstractmethod
    def effective_size(self, y: np.ndarray) -> int:
        """What limits the size of a model (Harrell): the rows, the events, or the rarer classes."""

    @abstractmethod
    def guess(self, y: np.ndarray, weights: Weights = None) -> float:
        """The best prediction from no feature."""

    def within_range(self, predictions: np.ndarray, guess: float) -> np.ndarray:
        """Predictions of a model that was fitted on the `plain` form, made possible."""
        return predictions

    @abstractmethod
    def loss(self, y: np.ndarray, weights: Weights = None) -> Loss:
        """Its nuisance parameters, if any, are those of the model with no feature."""

    @property
    @abstractmethod
    def known_variance(self) -> bool:
        """Whether the working response follows the predictions, and has absolute precisions.

        Otherwise it is fixed, and its noise is to be estimated from the residuals.
        """

    @abstractmethod
    def working_response(
        self,
        y: np.ndarray,
        predicted: np.ndarray | None = None,
        left_out: LeftOut | None = None,
        *,
        weights: Weights = None,
        offset: np.ndarray | None = None,
    ) -> WorkingResponse:
        """Near `predicted` (rows,), which is on the response's scale. By default, near no effect.

        No prediction or value includes the `offset`, and no precision is multiplied by `weights`.
        """

    def null_residuals(self, y: np.ndarray, offset: np.ndarray | None = None) -> np.ndarray:
        """(outputs, rows): the scores of the model with no feature."""
        values, precisions = self.working_response(y, offset=offset)
        return np.asarray((values - values @ (precisions / precisions.sum())[:, None]) * precisions)

    @abstractmethod
    def plant(
        self, effect: np.ndarray, signal: float, noise: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """An outcome from a latent number, of whose variance `effect` explains the share `signal`.

        `effect` has variance 1, and `noise` is standard normal.
        """


def latent(effect: np.ndarray, signal: float, noise: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(signal) * effect + np.sqrt(1 - signal) * noise)
