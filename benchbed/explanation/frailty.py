"""From odds and hazard ratios in the population to those inside one group.

Where groups differ in their level, the first lie nearer to 1, by about one factor for all columns
(Zeger, Liang and Albert). A mixed model on the regression's own predictions gives that factor.
"""

import numpy as np

from benchbed.explanation.fitting import Regression
from benchbed.outcomes.glm import fit_glm

_STEPS, _MAX_VARIANCE, _MAX_SCALE = 40, 9.0, 2.5


def group_scale(regression: Regression) -> float:
    """The slope on the predictions beside normal group intercepts, by penalised likelihood.

    1 for differences and ratios of means, which need none, and if no column varies in a group.
    """
    outcome, groups, weights = regression.outcome, regression.basis.groups, regression.weights
    has_within = any(term.scope == "within" for term in regression.terms)
    if groups is None or not has_within or outcome.is_number or regression.n_outputs > 1:
        return 1.0
    X = np.column_stack([np.ones(len(groups)), regression.glm.outputs])
    loss, coefficients, outputs = regression.glm.loss, np.zeros((2, 1)), X[:, 1]
    # The ridge, towards a slope of 1, matters only where the predictions hardly vary.
    ridge, intercepts, variance = np.array([1e-5, 4.0]), np.zeros(groups.max() + 1), 0.5
    for _ in range(_STEPS):
        slopes, curvatures = loss.derivatives(outputs, outcome.y, weights)
        pulls, precisions = (np.bincount(groups, weights * each) for each in (-slopes, curvatures))
        step = (pulls - intercepts / variance) / (precisions + 1 / variance)
        intercepts += step.clip(-1, 1)
        dof = np.sum(precisions / (precisions + 1 / variance))
        before, variance = variance, np.clip(intercepts @ intercepts / dof, 1e-3, _MAX_VARIANCE)
        offset = X[:, 1] + intercepts[groups]
        fit = fit_glm(loss, X, outcome.y, weights, offset, ridge, coefficients)
        loss, coefficients, outputs = fit.loss, fit.coefficients, fit.outputs
        if np.abs(step).max() < 0.01 and abs(variance - before) < 0.002:
            break
    return float(np.clip(1 + coefficients[1, 0], 1, _MAX_SCALE))
