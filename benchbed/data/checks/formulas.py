"""A numeric target that is a weighted sum of a few columns, or a product of their powers."""

import numpy as np

from benchbed.design.detection.regression import forward_selection, standardised

MAX_TERMS = 5
#: A formula is exact if its errors are this share of the target's spread: an R² of 0.999.
_EXACT = 0.03


def find_formula(values: np.ndarray, target: np.ndarray) -> tuple[list[int], bool]:
    """Its columns, if any, and whether it is an identity: a total, balance, product or ratio."""
    if terms := _terms(values, target):
        *weights, constant = _weights(values[:, terms], target)
        is_total = np.allclose(np.abs(weights), 1, atol=0.01) and abs(constant) < _EXACT * np.ptp(
            target
        )
        return terms, bool(is_total)
    positive = np.flatnonzero(~(values <= 0).any(axis=0))
    if (target > 0).all() and (
        terms := _terms(logs := np.log(values[:, positive]), np.log(target))
    ):
        powers = _weights(logs[:, terms], np.log(target))[:-1]
        return positive[terms].tolist(), bool(np.allclose(powers, powers.round(), atol=0.02))
    return [], False


def _weights(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """And the constant, last. Fitted again without the worst rows, which may be exceptions."""
    design = np.c_[values, np.ones(len(target))]
    design, target = (each[~np.isnan(values).any(axis=1)] for each in (design, target))
    errors = np.abs(target - design @ np.linalg.lstsq(design, target)[0])
    rows = errors <= np.quantile(errors, 0.8)
    return np.asarray(np.linalg.lstsq(design[rows], target[rows])[0])


def _terms(values: np.ndarray, target: np.ndarray) -> list[int]:
    """A few columns whose weighted sum is the target, or none."""
    n_rows, n_columns = values.shape
    # With fewer rows, some of the many sets of columns would fit by luck.
    if (
        n_columns < 2
        or (n_rows - 2 * MAX_TERMS) * -np.log(_EXACT) < MAX_TERMS * np.log(n_columns) + 20
    ):
        return []
    known = ~np.isnan(values)
    columns, target = standardised(values), standardised(target[:, None])[:, 0]

    def is_exact(terms: list[int]) -> bool:
        rows = known[:, terms].all(axis=1)
        if rows.sum() < 0.7 * n_rows:
            return False
        design, goal = np.c_[columns[:, terms], np.ones(n_rows)][rows], target[rows]
        errors = goal - design @ np.linalg.lstsq(design, goal)[0]
        # Quantiles, since one row of totals would make any fit look exact.
        error, spread = np.quantile(np.abs([errors, goal - np.median(goal)]), 0.8, axis=1)
        return bool(error < _EXACT * spread)

    candidates = [forward_selection(columns, target, 2 * MAX_TERMS)]
    if n_columns <= min(n_rows / 2, 300):
        # One column at a time misses a small difference of two large ones.
        weights = np.abs(np.linalg.lstsq(columns, target)[0])
        candidates.append(np.argsort(-weights)[: 2 * MAX_TERMS].tolist())
    for ranked in candidates:
        terms = next((ranked[:n] for n in range(1, len(ranked) + 1) if is_exact(ranked[:n])), [])
        for term in terms[::-1]:
            if is_exact(fewer := [other for other in terms if other != term]):
                terms = fewer
        if 2 <= len(terms) <= MAX_TERMS:
            return terms
    return []
