"""A generalised linear model under any family's loss, by Newton's method."""

from dataclasses import dataclass

import numpy as np

from benchbed.outcomes.loss import Loss, Weights

_STEPS, _HALVINGS = 50, 30
#: Of the mean log likelihood. Newton's method stops when a step promises less.
_LEAST_GAIN = 1e-11


@dataclass(frozen=True, eq=False)
class GLM:
    #: (columns, outputs). Where the rows leave a direction open, such as the intercept of a Cox
    #: model or the level that all classes' logits share, only contrasts have a meaning.
    coefficients: np.ndarray
    #: With its nuisance parameters fitted.
    loss: Loss
    #: At the training rows, with the offset.
    outputs: np.ndarray
    #: As `Loss.scores_and_information` gives them. The information includes the ridge.
    scores: np.ndarray
    information: np.ndarray
    #: Summed under the weights, without the ridge.
    log_likelihood: float


def fit_glm(
    loss: Loss,
    X: np.ndarray,
    y: np.ndarray,
    weights: Weights = None,
    offset: np.ndarray | None = None,
    ridge: np.ndarray | float = 0.0,
    start: np.ndarray | None = None,
) -> GLM:
    """Minimises the summed loss plus `ridge` / 2 times each column's squared coefficient.

    The first column of `X` is the constant. The others are best of similar scale. Coefficients
    near the answer, as `start`, save steps.
    """
    y, weights = loss.encode(y), np.ones(len(X)) if weights is None else weights
    ridges = np.tile(np.broadcast_to(ridge, X.shape[1]), loss.n_outputs)

    @np.errstate(all="ignore")  # A step that goes far too far is halved.
    def at(flat: np.ndarray, loss: Loss) -> tuple[float, np.ndarray, Loss]:
        outputs = X @ flat.reshape(-1, X.shape[1]).T
        outputs = (
            outputs if loss.n_outputs > 1 else outputs[:, 0] + (0 if offset is None else offset)
        )
        loss = loss.refitted(outputs, y, weights)
        value = weights.sum() * loss.log_likelihood(outputs, y, weights) - ridges @ flat**2 / 2
        return value, outputs, loss

    null = np.zeros((X.shape[1], loss.n_outputs))
    null[0] = loss.best_constant(y, weights)[0]
    if offset is not None:
        null[0] -= np.log(np.average(np.exp(offset - offset.max()), weights=weights)) + offset.max()
    value, outputs, loss = at(flat := (null if start is None else start).T.ravel(), loss)
    for steps_left in range(_STEPS, -1, -1):
        scores, information = loss.scores_and_information(X, outputs, y, weights)
        gradient, information = scores.sum(axis=0) - ridges * flat, information + np.diag(ridges)
        if ridges.all():  # No direction is left open, and solving is several times faster.
            step = np.linalg.solve(information + 1e-12 * np.diag(information.diagonal()), gradient)
        else:
            step = np.linalg.pinv(information, 1e-11, hermitian=True) @ gradient
        if not steps_left or gradient @ step < _LEAST_GAIN * weights.sum():
            break
        trials = (flat + step / 2**k for k in range(_HALVINGS))
        better = next(((t, new) for t in trials if (new := at(t, loss))[0] > value), None)
        if better is None:
            break
        flat, (value, outputs, loss) = better
        scores = X[:0]  # They are as large as X, so they go before the next are made.
    coefficients = flat.reshape(-1, X.shape[1]).T
    return GLM(coefficients, loss, outputs, scores, information, value + ridges @ flat**2 / 2)
