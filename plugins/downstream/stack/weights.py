"""Breiman's stacking, on the scale of the family's link."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchbed.outcomes import Loss, Weights

#: The prior standard deviation of a member's share, around an equal share.
_SHARE_SPREAD = 0.3
#: Precision of the normal prior on each weight and offset. It bounds them under separation.
_PRIOR = 0.05


class Stacked(NamedTuple):
    #: (members,), none negative.
    weights: np.ndarray
    #: (outputs,)
    offsets: np.ndarray
    #: Each member's part in the spread of the outputs. They add up to 1, or to 0.
    shares: np.ndarray

    def outputs(self, constants: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return np.asarray(constants + self.offsets + np.tensordot(self.weights, scores, 1))


def stack(
    loss: Loss, constants: np.ndarray, scores: np.ndarray, y: np.ndarray, weights: Weights
) -> Stacked:
    """The weights of highest posterior for held-out `scores` (members, rows, outputs).

    `constants` (rows, outputs) are the outputs of the model with no feature.
    """
    (n_members, n_rows, n_outputs), y = scores.shape, loss.encode(y)
    spreads = np.sqrt(np.square(scores).mean(axis=(1, 2))) + 1e-12
    standard = scores / spreads[:, None, None]
    counts = np.ones(n_rows) if weights is None else weights / weights.mean()
    evidence = counts.sum() ** 2 / (counts @ counts)
    is_squares = loss.link == "identity"

    def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
        own, offsets = np.split(theta, [n_members])
        outputs = constants + offsets + np.tensordot(own, standard, 1)
        outputs = outputs if n_outputs > 1 else outputs[:, 0]
        value = loss.mean(outputs, y, weights)
        slopes = loss.derivatives(outputs, y, weights)[0].reshape(n_rows, -1)
        slopes = slopes * counts[:, None] / n_rows
        if is_squares:  # The likelihood, with the noise's variance profiled out.
            value, slopes = np.log(value + 1e-12) / 2, slopes / (value + 1e-12) / 2
        total = own.sum() + 1e-3
        uneven = (own - own.mean()) / total / _SHARE_SPREAD
        gradient = evidence * np.append(np.tensordot(standard, slopes, 2), slopes.sum(axis=0))
        gradient[:n_members] += (uneven / _SHARE_SPREAD - uneven @ uneven) / total
        penalty = uneven @ uneven / 2 + _PRIOR * theta @ theta / 2
        return evidence * value + penalty, gradient + _PRIOR * theta

    # Centred scores keep the mean of a number. Any other link needs an offset for that.
    bounds = [(0, None)] * n_members + [(0, 0) if is_squares else (None, None)] * n_outputs
    start = np.append(np.full(n_members, 0.5 / n_members), np.zeros(n_outputs))
    own, offsets = np.split(minimize(objective, start, jac=True, bounds=bounds).x, [n_members])
    return Stacked(own / spreads, offsets, own / (own.sum() or 1))
