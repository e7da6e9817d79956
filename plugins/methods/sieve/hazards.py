"""Cox's partial likelihood, with Efron's rule for ties, as a weighted least-squares problem."""

import numpy as np

from benchbed.linalg import places

#: A risk further than this from the median is taken to be at this distance.
MAX_RISK = 30.0
#: A row censored before the first event says nothing.
LOWEST_PRECISION = 1e-6


class Hazards:
    """For `y` with the fields "event" and "time"."""

    def __init__(self, y: np.ndarray, weights: np.ndarray | None) -> None:
        self._event = y["event"]
        self._weights = np.ones(len(y)) if weights is None else weights
        self._time = np.unique(y["time"], return_inverse=True)[1]
        ties = np.bincount(self._time, self._event).astype(int)
        #: For each event: its time, the share of the tied events gone before it, their mean weight.
        self._at = np.repeat(np.arange(len(ties)), ties)
        self._gone = places(ties) / ties[self._at]
        totals = np.bincount(self._time, self._weights * self._event)
        self._sizes = totals[self._at] / ties[self._at]

    def expected(self, risks: np.ndarray) -> np.ndarray:
        """Each row's cumulative hazard at its time. The event less this is the score."""
        ratios = np.exp(np.clip(risks - np.median(risks), -MAX_RISK, MAX_RISK))
        weighted = ratios * self._weights
        at_risk = np.bincount(self._time, weighted)[::-1].cumsum()[::-1]
        ending = np.bincount(self._time, weighted * self._event)
        jumps = self._sizes / (at_risk[self._at] - self._gone * ending[self._at])
        hazard = np.bincount(self._at, jumps, len(at_risk)).cumsum()
        spared = np.bincount(self._at, jumps * self._gone, len(at_risk))
        return np.asarray(ratios * (hazard[self._time] - self._event * spared[self._time]))

    def linearised(self, risks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(1, rows) values and (rows,) precisions, whose regression improves on `risks`."""
        expected = self.expected(risks)
        # The event and its expectation both estimate the information. In these shares a score
        # test agrees with the likelihood ratio to third order, so a few early events are no proof.
        precisions = np.maximum((self._event + 2 * expected) / 3, LOWEST_PRECISION)
        return (risks + (self._event - expected) / precisions)[None], precisions
