"""Each link's inverse as steps of a saved model, from a model's outputs to a `Predictor`'s."""

from collections.abc import Callable

import numpy as np

from benchbed.model import steps as s
from benchbed.outcomes import Loss
from benchbed.plugins.methods.base.problem import Problem

#: A mean on a log link is capped at this many times the largest training value. One far value of
#: a skewed column would otherwise predict an absurd number.
_HIGHEST_MEAN = 3.0
#: Nuisance parameters are fitted again on evenly spaced rows, at least half this many.
_ROWS = 20_000


def inverse_link(problem: Problem, outputs: Callable[[np.ndarray], np.ndarray]) -> list[s.Step]:
    """For a model that was trained on `problem.loss`, and gives `outputs` for rows of its `X`.

    The steps take (rows, outputs) to means, logits or log hazard ratios.
    """
    loss = problem.loss
    if _STEPS[loss.link] is None:
        return []
    some = problem.rows(np.arange(0, len(problem.y), 1 + len(problem.y) // _ROWS))
    return link_steps(loss.recalibrated(outputs(some.X), some.y, some.design.weights), problem.y)


def link_steps(loss: Loss, y: np.ndarray) -> list[s.Step]:
    """As `inverse_link`, with the nuisance parameters that `loss` has. `y` trained the model."""
    steps = _STEPS[loss.link]
    return [] if steps is None else steps(loss, y)


def through(link: list[s.Step], outputs: np.ndarray) -> np.ndarray:
    """`outputs` are (rows,) or (rows, outputs). The result is shaped like `Predictor._outputs`."""
    values = s.run(link, outputs if outputs.ndim == 2 else outputs[:, None])
    return values[:, 0] if values.shape[1] == 1 else values


def _log(loss: Loss, y: np.ndarray) -> list[s.Step]:
    origin, scale = loss.parameters[:2]
    highest = max(np.log(_HIGHEST_MEAN * y.max() or 1), origin)
    return [s.Scale(scale, origin), s.Clip(origin - 100, highest), s.Apply("exp")]


def _cumulative_logit(loss: Loss, y: np.ndarray) -> list[s.Step]:
    origin, scale, *thresholds = loss.parameters
    at_most = s.Scale(np.full(len(thresholds), -scale), np.subtract(thresholds, origin))
    levels = np.eye(len(thresholds) + 1)
    each = s.Linear(levels[:-1] - levels[1:], levels[-1])
    return [at_most, s.Apply("sigmoid"), each, *s.logits(len(levels), 1e-12)]


#: By `Loss.link`. None where the outputs are already in a `Predictor`'s form.
_STEPS: dict[str, Callable[[Loss, np.ndarray], list[s.Step]] | None] = {
    "identity": None,
    "logit": None,
    "log_hazard": None,
    "log": _log,
    "cumulative_logit": _cumulative_logit,
}
