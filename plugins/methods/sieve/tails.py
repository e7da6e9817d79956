"""The heavy-tail correction: a term's prior is divided by its mean Bayes factor under no effect.

That mean is 1 for normal errors of one variance. With a rare class or skewed noise, or on heavily
weighted or noisy rows, a term is often large by chance, and the mean is higher.
"""

import numpy as np
from scipy.special import logsumexp

from benchbed.plugins.methods.sieve.gaussian import RowSample, WorkingModel
from benchbed.plugins.methods.sieve.settings import PriorSettings

#: The log correction that rules a term out.
EXCLUDED = 100.0


def log_tail_correction(
    model: WorkingModel, sample: RowSample, widths: np.ndarray, settings: PriorSettings
) -> np.ndarray:
    """(terms,) at least 0: the larger of the corrections for the errors' tails and variances."""
    correction = np.zeros(len(widths))
    if not model.known_variance:
        correction = _by_tails(model.unweighted_errors, sample.white, widths, settings.borderline)
    if not model.is_heteroscedastic:
        return correction
    # The ratio of a sandwich estimate of the score's variance to the model's.
    noise = model.relative_variances(sample.rows)
    squares, starts = np.square(sample.white), widths.cumsum() - widths
    sizes = np.add.reduceat(squares.sum(axis=1), starts) + 1e-100
    inflation = np.add.reduceat(squares @ noise, starts) / sizes
    borderline = settings.sandwich_borderline + widths * len(model.outputs) - 1
    correction = np.maximum(correction, borderline * (inflation - 1) / 2)
    return np.where(sizes > model.negligible_square * len(noise), correction, EXCLUDED)


def _by_tails(
    errors: np.ndarray, white: np.ndarray, widths: np.ndarray, borderline: float
) -> np.ndarray:
    """From the errors' cumulant function, beyond the normal one."""
    errors = errors / (errors.std(axis=1, keepdims=True) + 1e-300)
    errors = np.sort(errors.ravel())
    errors = errors[np.linspace(0, len(errors) - 1, min(len(errors), 2000)).astype(int)]
    slopes = np.linspace(-1, 1, 1001) * np.sqrt(borderline)
    coarse = slopes[::25]
    excess = logsumexp(np.outer(coarse, errors), axis=1) - np.log(len(errors))
    excess -= coarse * errors.mean() + coarse**2 * errors.var() / 2
    per_square = np.interp(slopes, coarse, excess / np.maximum(coarse**2, 1e-9)).astype("f4")
    units = white.astype(np.float32)
    norms = np.sqrt(np.vecdot(units, units) * np.sqrt(widths.repeat(widths))) + 1e-9
    units /= norms[:, None]
    places = (units * 500 + 500.5).astype(np.int16)
    units *= units
    sides = [borderline * np.vecdot(side[places], units) for side in (per_square, per_square[::-1])]
    return np.asarray(
        np.add.reduceat(np.logaddexp(*sides) - np.log(2), widths.cumsum() - widths).clip(0)
    )
