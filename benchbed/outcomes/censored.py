"""A time to an event, censored where follow-up ended first, and Cox's partial likelihood."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr

from benchbed.errors import UserError
from benchbed.outcomes.family import Family, LeftOut, WorkingResponse, latent
from benchbed.outcomes.loss import Loss, Weights

#: `Cox` raises outputs to this far below the largest, so that no risk vanishes in float64.
COX_RANGE = 300.0
DEFAULT_CENSORING = 0.4


def censored(time: ArrayLike, event: ArrayLike) -> np.ndarray:
    """A survival target in scikit-survival's form, with the fields "event" and "time".

    `event` is True or 1 where the event was seen at `time`, and False or 0 where follow-up ended.
    """
    times, events = np.asarray(time, dtype=np.float64), np.asarray(event)
    if times.ndim != 1 or events.shape != times.shape or not np.isin(events, (0, 1)).all():
        raise UserError("Give one time per row, and one event: True or 1 if seen, else False or 0.")
    y = np.empty(len(times), dtype=[("event", bool), ("time", np.float64)])
    y["event"], y["time"] = events, times
    return y


def is_censored(y: ArrayLike | None) -> bool:
    """Whether a target has the form of censored times: a structured array."""
    return isinstance(y, np.ndarray) and y.dtype.names is not None


class _Efron:
    """One risk set for each event, in order of time. Each of a tie sees less of the tie in it."""

    def __init__(self, outputs: np.ndarray, y: np.ndarray, weights: Weights) -> None:
        shares = np.ones(len(y)) if weights is None else weights.astype(np.float64)
        shares /= shares.sum() or 1
        self.log_risk = np.maximum(outputs.astype(np.float64) - outputs.max(), -COX_RANGE)
        self.risk, self.event = np.exp(self.log_risk), (y > 0) & (shares > 0)
        self._weighted_risk, self._time = shares * self.risk, np.abs(y).astype(np.intp)
        self._n_times = int(self._time.max()) + 1
        ties = np.bincount(self._time[self.event], minlength=self._n_times)
        self._at = np.repeat(np.arange(self._n_times), ties)
        self._ties = ties[self._at]
        self._gone = (np.arange(len(self._at)) - (ties.cumsum() - ties)[self._at]) / self._ties
        #: For each risk set: the mean weight of its tie's events, and its own summed risk.
        self.mass = self._by_time(shares * self.event, self._time)[self._at] / self._ties
        self.total = self.set_sums(1.0)

    def _by_time(self, values: np.ndarray, at: np.ndarray) -> np.ndarray:
        return np.bincount(at, values, self._n_times)

    def set_sums(self, per_row: np.ndarray | float) -> np.ndarray:
        """For each risk set, the sum over its rows of weight times risk times `per_row`."""
        values = self._weighted_risk * per_row
        followed = self._by_time(values, self._time)[::-1].cumsum()[::-1]
        tied = self._by_time(values * self.event, self._time)
        return np.asarray(followed[self._at] - self._gone * tied[self._at])

    def cumulative(self, per_set: np.ndarray | float) -> np.ndarray:
        """For each row, the sum over its risk sets of its hazard there times `per_set`."""
        jumps = self.mass / self.total * per_set
        spared = self._by_time(self._gone * jumps, self._at)[self._time]
        return self.risk * (
            self._by_time(jumps, self._at).cumsum()[self._time] - self.event * spared
        )

    def at_own_event(self, per_set: np.ndarray) -> np.ndarray:
        """For each row with an event, the mean of `per_set` over its tie. 0 for the others."""
        return np.asarray(self.event * self._by_time(per_set / self._ties, self._at)[self._time])


@dataclass(frozen=True)
class Cox(Loss):
    """Cox's negative log partial likelihood per row, with Efron's handling of tied times.

    The output is the log hazard ratio. Risk sets are formed within the rows given. Tied events
    share their mean weight, as in lifelines. The weights are scaled to a sum of 1, which shifts the
    loss by a constant, so that it does not grow with the rows and is mostly negative.
    """

    link: ClassVar = "log_hazard"

    def encode(self, y: np.ndarray) -> np.ndarray:
        """From a structured (event, time) array: the time's rank from 1, negative if censored.

        Every method takes either form. This one saves sorting again.
        """
        if y.dtype.names is None:
            return y
        event, time = (y[name] for name in y.dtype.names)
        ranks = np.unique(time, return_inverse=True)[1] + 1.0
        return np.where(event, ranks, -ranks)

    def per_row(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        """Each row's influence on the loss: as an event, and as a member of others' risk sets.

        The second part has a mean of zero. With it the rows' spread gives a standard error.
        """
        sets = _Efron(outputs, self.encode(y), weights)
        as_event = sets.at_own_event(np.log(sets.total)) - sets.event * sets.log_risk
        return np.asarray(as_event + sets.cumulative(1.0) - sets.event)

    def derivatives(
        self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Minus the martingale residual, and the expected events, which bound the second."""
        sets = _Efron(outputs, self.encode(y), weights)
        expected = sets.cumulative(1.0)
        return expected - sets.event, expected

    def scores_and_information(
        self, X: np.ndarray, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores are the score residuals, as a robust variance needs them."""
        sets = _Efron(outputs, self.encode(y), weights)
        expected = sets.cumulative(1.0)
        means = np.array([sets.set_sums(column) / sets.total for column in X.T])
        centres = np.array([sets.at_own_event(each) - sets.cumulative(each) for each in means]).T
        scores = ((sets.event - expected)[:, None] * X - centres) * weights[:, None]
        between = (means * (sets.mass * weights.sum())) @ means.T
        return scores, (X.T * (weights * expected)) @ X - between

    def best_constant(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        return np.zeros(len(y))

    def expected(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, None]

    def at_zero(self, y: np.ndarray) -> float:
        return 0.0

    def unit(self, y: np.ndarray) -> float:
        """Half the share of events: the gain of an effect that is as large as the noise."""
        return max(int(np.count_nonzero(self.encode(y) > 0)), 1) / len(y) / 2


class Censored(Family):
    """A prediction is a risk."""

    kind, default_metric, measure = "survival", "c_index", "hazard_ratio"
    model_name = "Cox"

    @property
    def plain(self) -> None:
        return None

    @property
    def label(self) -> str:
        return "censored times"

    def check(self, y: np.ndarray, name: str) -> None:
        fields = [y[field] for field in y.dtype.names or ()]
        if len(fields) != 2 or fields[0].dtype.kind != "b" or fields[1].dtype.kind not in "iuf":
            raise UserError(
                f"The target '{name}' is not a censored time. For a file, set dataset.event. In "
                "Python, give a structured array of the event (True or False) and then the time, "
                "as benchbed.tasks.censored(time, event) makes."
            )
        event, time = fields
        if not (np.isfinite(time) & (time >= 0)).all():
            raise UserError(
                f"The times in '{name}' must be finite and at least 0. Correct or drop the others."
            )
        if not event.any():
            raise UserError(
                f"Every time in '{name}' is censored, so there is no event to predict. "
                "Check which value marks an event."
            )

    def encode_target(
        self, y: np.ndarray, levels: Sequence[object] | None = None
    ) -> tuple[np.ndarray, list[str]]:
        event, time = (y[field] for field in y.dtype.names or ())
        return censored(time, event), []

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y["event"].astype(int)

    def effective_size(self, y: np.ndarray) -> int:
        return int(y["event"].sum())

    def guess(self, y: np.ndarray, weights: Weights = None) -> float:
        return 0.0

    def loss(self, y: np.ndarray, weights: Weights = None) -> Loss:
        return Cox()

    @property
    def known_variance(self) -> bool:
        return True

    def working_response(
        self,
        y: np.ndarray,
        predicted: np.ndarray | None = None,
        left_out: LeftOut | None = None,
        *,
        weights: Weights = None,
        offset: np.ndarray | None = None,
    ) -> WorkingResponse:
        """Where regressions on it come to rest, the partial likelihood is at its peak."""
        risks = np.zeros(len(y)) if predicted is None else predicted
        slopes, expected = Cox().derivatives(risks, y, weights)
        # The event and its expectation both estimate the information. With a third of the first, a
        # score test agrees with the likelihood ratio to third order: early events are no proof.
        return WorkingResponse.newton(risks, -slopes, expected - slopes / 3)

    def plant(
        self,
        effect: np.ndarray,
        signal: float,
        noise: np.ndarray,
        rng: np.random.Generator,
        censoring: float = DEFAULT_CENSORING,
    ) -> np.ndarray:
        """Follow-up ends whatever the columns, and before the event in the share `censoring`."""
        # Gumbel noise in the logarithm of a time makes the hazards proportional.
        gumbel = (-np.log(-log_ndtr(noise)) - np.euler_gamma) * math.sqrt(6) / math.pi
        log_times, ends = -latent(effect, signal, gumbel), rng.normal(size=len(noise))
        leads = np.sort(log_times - ends)[::-1]
        ends += leads[min(round(censoring * len(leads)), len(leads) - 1)] + 1e-9
        return censored(np.exp(np.minimum(log_times, ends)), log_times <= ends)


SURVIVAL = Censored("survival")
