"""A Metropolis-Hastings chain over sets of terms, with the coefficients integrated out.

It sees only cross-products, so a step costs the same for any number of rows.
"""

import math
from typing import NamedTuple

import numpy as np

from benchbed.compiled import bare_kernel, inline

#: The cumulative shares of the moves: add, drop, resize, swap a term, and then swap a feature.
ADD, DROP, RESIZE, SWAP = 0.25, 0.5, 0.56, 0.92
#: Rounding errors are cleared after this many accepted moves.
REFRESH = 500


class Likelihood(NamedTuple):
    #: (terms + 1,) term t owns the functions from `starts[t]` to `starts[t + 1]`.
    starts: np.ndarray
    #: (functions, functions) and (functions, outputs) cross-products.
    gram: np.ndarray
    cross: np.ndarray
    #: (outputs,) sums of squares, and their degrees of freedom, the prior's included.
    squares: np.ndarray
    dof: float
    #: (terms, sizes) the prior precision of a coefficient, in units of the noise's.
    ridge: np.ndarray
    #: The most functions that a model may hold.
    capacity: int


class PriorTables(NamedTuple):
    #: (terms, order) the features, numbered from 0, falling, and padded with -1.
    features: np.ndarray
    #: (terms,) what no other term changes of a term's log prior.
    log_weight: np.ndarray
    #: (terms, 2) the categories of its order and shape. Size s is category s.
    categories: np.ndarray
    #: (categories,) the Dirichlet distribution that each belongs to, and its parameter there.
    dirichlet: np.ndarray
    concentration: np.ndarray
    #: (places, features) the log prior of one assignment of so many distinct features to so
    #: many places. A term has a place for each of its factors.
    log_filling: np.ndarray
    #: (features, features) what a model's log prior loses by using both. The diagonal is 0.
    log_dilution: np.ndarray


class Proposals(NamedTuple):
    #: Cumulative probabilities: (terms,) of adding, (terms, terms) of swapping one for another,
    #: and (features, features) likewise.
    add: np.ndarray
    swap: np.ndarray
    swap_feature: np.ndarray
    #: (terms,) ascending: the shape and features of each as one number, in base `n_features + 1`.
    keys: np.ndarray


class _Regression(NamedTuple):
    """The ridge regression on the model's functions."""

    functions: np.ndarray
    term_of: np.ndarray
    ridge: np.ndarray
    inverse: np.ndarray
    coefficients: np.ndarray
    squares: np.ndarray
    #: Holds the number of functions.
    width: np.ndarray


class _Counts(NamedTuple):
    uses: np.ndarray
    categories: np.ndarray
    dirichlets: np.ndarray
    #: The numbers of terms, of their places, and of the features that fill those.
    totals: np.ndarray


def sample(
    data: Likelihood,
    prior: PriorTables,
    proposals: Proposals,
    start: np.ndarray,
    n_draws: int,
    thinning: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draws of shape (`n_draws`, terms). A state gives each term's size, or -1 where it is out."""
    cap, n_outputs = data.capacity, len(data.squares)
    fit = _Regression(
        functions=np.zeros(cap, int),
        term_of=np.zeros(cap, int),
        ridge=np.zeros(cap),
        inverse=np.zeros((cap, cap)),
        coefficients=np.zeros((n_outputs, cap)),
        squares=np.zeros(n_outputs),
        width=np.zeros(1, int),
    )
    counts = _Counts(
        uses=np.zeros(len(proposals.swap_feature), int),
        categories=prior.concentration.copy(),
        dirichlets=np.bincount(prior.dirichlet, prior.concentration),
        totals=np.zeros(3, int),
    )
    lists, scratch = np.zeros((5, 2 * cap), int), np.empty((4, 2 * cap, max(cap, n_outputs) * 2))
    uniforms, draws = rng.random((n_draws * thinning, 5)), np.empty((n_draws, len(start)), np.int8)
    _run(data, prior, proposals, fit, counts, start.astype(int), uniforms, lists, scratch, draws)
    return draws


@bare_kernel
def _run(
    data: Likelihood,
    prior: PriorTables,
    proposals: Proposals,
    fit: _Regression,
    counts: _Counts,
    state: np.ndarray,
    uniforms: np.ndarray,
    lists: np.ndarray,
    scratch: np.ndarray,
    draws: np.ndarray,
) -> None:
    model, old, new, sizes, slots = lists[0], lists[1], lists[2], lists[3], lists[4]
    (n_terms, n_sizes), n_outputs = data.ridge.shape, len(data.squares)
    thinning, accepted = len(uniforms) // len(draws), REFRESH
    # Numba would compile `_count` once for each literal.
    enter, leave = np.int64(1), np.int64(-1)
    for term in range(n_terms):
        if state[term] >= 0:
            model[counts.totals[0]] = term
            _count(prior, counts, term, state[term], enter)
    for step in range(len(uniforms)):
        length = counts.totals[0]
        if accepted == REFRESH:
            accepted, fit.width[0] = 0, 0
            for k in range(n_outputs):
                fit.squares[k] = data.squares[k]
            for i in range(length):
                _add(data, fit, model[i], state[model[i]], scratch[0])
        n_old, n_new, log_ratio = _propose(
            prior, proposals, state, model[:length], n_sizes, old, new, sizes, uniforms[step]
        )
        if n_old + n_new:
            log_ratio += _log_likelihood_ratio(
                data, fit, old[:n_old], new[:n_new], sizes, slots, scratch
            )
        if n_old + n_new and log_ratio > -np.inf:
            for i in range(n_old):
                log_ratio += _count(prior, counts, old[i], state[old[i]], leave)
            for i in range(n_new):
                log_ratio += _count(prior, counts, new[i], sizes[i], enter)
            if math.log(uniforms[step, 4]) < log_ratio:
                accepted += 1
                for i in range(n_old):
                    _drop(fit, old[i], scratch[0])
                    state[old[i]], length = -1, length - 1
                    for place in range(length):
                        if model[place] == old[i]:
                            model[place] = model[length]
                for i in range(n_new):
                    _add(data, fit, new[i], sizes[i], scratch[0])
                    state[new[i]], model[length], length = sizes[i], new[i], length + 1
            else:
                for i in range(n_new):
                    _count(prior, counts, new[i], sizes[i], leave)
                for i in range(n_old):
                    _count(prior, counts, old[i], state[old[i]], enter)
        if (step + 1) % thinning == 0:
            for term in range(n_terms):
                draws[step // thinning, term] = state[term]


@inline
def _propose(
    prior: PriorTables,
    proposals: Proposals,
    state: np.ndarray,
    model: np.ndarray,
    n_sizes: int,
    old: np.ndarray,
    new: np.ndarray,
    sizes: np.ndarray,
    uniforms: np.ndarray,
) -> tuple[int, int, float]:
    """Fills `old`, `new` and `sizes`. Returns the two lengths, and the log of Hastings' ratio."""
    move, length = uniforms[0], len(model)
    sizes[0] = int(uniforms[1] * n_sizes)
    if move < ADD:
        new[0] = _bisect(proposals.add, uniforms[3])
        ratio = n_sizes / ((length + 1) * _mass(proposals.add, new[0]))
        return 0, int(state[new[0]] < 0), math.log(ratio)
    if not length:
        return 0, 0, 0.0
    term = old[0] = model[int(uniforms[2] * length)]
    if move < DROP:
        return 1, 0, math.log(length * _mass(proposals.add, term) / n_sizes)
    if move < RESIZE:
        new[0] = term
        return 1, 1, 0.0
    if move < SWAP:
        other = new[0] = _bisect(proposals.swap[term], uniforms[3])
        if state[other] >= 0:
            return 0, 0, 0.0
        sizes[0] = state[term]
        ratio = _mass(proposals.swap[other], term) / _mass(proposals.swap[term], other)
        return 1, 1, math.log(ratio)
    order = prior.features.shape[1]
    feature = prior.features[term, int(uniforms[1] * order)]
    if feature < 0:
        return 0, 0, 0.0
    other = _bisect(proposals.swap_feature[feature], uniforms[3])
    base, count = len(proposals.swap_feature) + 1, 0
    for term in model:
        # The key of the term with `other` in the place of `feature`, its features still falling.
        key, holds, placed = proposals.keys[term] // base**order, False, False
        for place in range(order):
            member = prior.features[term, place]
            if member == other:
                return 0, 0, 0.0
            if not placed and member < other:
                key, placed = key * base + other + 1, True
            if member == feature:
                holds = True
            else:
                key = key * base + member + 1
        if not holds:
            continue
        if not placed:
            key = key * base + other + 1
        found = _bisect(proposals.keys, key - 1)
        if proposals.keys[found] != key:
            return 0, 0, 0.0
        old[count], new[count], sizes[count] = term, found, state[term]
        count += 1
    back = _mass(proposals.swap_feature[other], feature)
    return count, count, math.log(back / _mass(proposals.swap_feature[feature], other))


@inline
def _bisect(ascending: np.ndarray, value: float) -> int:
    """The first index whose entry exceeds `value`, or else the last."""
    low, high = 0, len(ascending) - 1
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] > value:
            high = middle
        else:
            low = middle + 1
    return low


@inline
def _mass(cumulative: np.ndarray, index: int) -> float:
    return float(cumulative[index] - (cumulative[index - 1] if index else 0.0))


@inline
def _count(prior: PriorTables, counts: _Counts, term: int, size: int, sign: int) -> float:
    """Count a term in (`sign` 1) or out (-1). Returns the change of the log prior."""
    totals = counts.totals
    before, dilution = prior.log_filling[totals[1], totals[2]], 0.0
    for place in range(prior.features.shape[1]):
        feature = prior.features[term, place]
        if feature >= 0:
            totals[1] += sign
            counts.uses[feature] += sign
            if counts.uses[feature] == int(sign > 0):
                totals[2] += sign
                for other in range(len(counts.uses)):
                    dilution += prior.log_dilution[feature, other] * (counts.uses[other] > 0)
    # Terms have no order, which gives the factorial of their number.
    odds = float(totals[0] + (sign > 0))
    totals[0] += sign
    for category in (size, prior.categories[term, 0], prior.categories[term, 1]):
        dirichlet, itself = prior.dirichlet[category], int(sign < 0)
        odds *= (counts.categories[category] - itself) / (counts.dirichlets[dirichlet] - itself)
        counts.categories[category] += sign
        counts.dirichlets[dirichlet] += sign
    filling = prior.log_filling[totals[1], totals[2]] - before
    return float(filling + sign * (prior.log_weight[term] + dilution + math.log(odds)))


@inline
def _log_likelihood_ratio(
    data: Likelihood,
    fit: _Regression,
    old: np.ndarray,
    new: np.ndarray,
    sizes: np.ndarray,
    slots: np.ndarray,
    scratch: np.ndarray,
) -> float:
    """By Gaussian elimination on the functions that leave and enter. `fit` does not change."""
    width, n_outputs = fit.width[0], len(fit.squares)
    matrix, targets, weights, cross = scratch[0], scratch[1], scratch[2], scratch[3]
    count, log_determinant = 0, 0.0
    for term in old:
        for slot in range(width):
            if fit.term_of[slot] == term:
                slots[count] = slot
                for i in range(count + 1):
                    matrix[i, count] = -fit.inverse[slot, slots[i]]
                for k in range(n_outputs):
                    targets[count, k] = fit.coefficients[k, slot]
                log_determinant += math.log(fit.ridge[slot])
                count += 1
    leaving = count
    for position in range(len(new)):
        term = new[position]
        first, last = data.starts[term], data.starts[term + 1]
        if width + count - 2 * leaving + last - first > data.capacity:
            return -np.inf
        ridge = data.ridge[term, sizes[position]]
        log_determinant -= (last - first) * math.log(ridge)
        for function in range(first, last):
            slots[count] = function
            _regress(data, fit, function, cross[0], weights[count], targets[count])
            for i in range(leaving):
                matrix[i, count] = weights[count, slots[i]]
            for i in range(leaving, count + 1):
                matrix[i, count] = data.gram[function, slots[i]] - _dot(cross[0], weights[i], width)
            matrix[count, count] += ridge
            count += 1
    changes = cross[1]
    for k in range(n_outputs):
        changes[k] = 0.0
    for i in range(count):
        pivot = matrix[i, i]
        if (pivot < 0) != (i < leaving):
            return -np.inf
        log_determinant += math.log(abs(pivot))
        for k in range(n_outputs):
            changes[k] -= targets[i, k] ** 2 / pivot
        for j in range(i + 1, count):
            factor = matrix[i, j] / pivot
            for later in range(j, count):
                matrix[j, later] -= factor * matrix[i, later]
            for k in range(n_outputs):
                targets[j, k] -= factor * targets[i, k]
    total = n_outputs * log_determinant
    for k in range(n_outputs):
        total += data.dof * math.log1p(changes[k] / fit.squares[k])
    return -total / 2


@inline
def _dot(left: np.ndarray, right: np.ndarray, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += left[i] * right[i]
    return total


@inline
def _regress(
    data: Likelihood,
    fit: _Regression,
    function: int,
    cross: np.ndarray,
    weights: np.ndarray,
    targets: np.ndarray,
) -> None:
    """Fills a function's products with the model's, its weights on them, and its `targets`."""
    width = fit.width[0]
    for slot in range(width):
        cross[slot] = data.gram[fit.functions[slot], function]
    for slot in range(width):
        total = 0.0
        for i in range(width):
            total += fit.inverse[slot, i] * cross[i]
        weights[slot] = total
    for k in range(len(fit.squares)):
        targets[k] = data.cross[function, k] - _dot(cross, fit.coefficients[k], width)


@inline
def _add(data: Likelihood, fit: _Regression, term: int, size: int, scratch: np.ndarray) -> None:
    ridge, cross, weights, targets = data.ridge[term, size], scratch[0], scratch[1], scratch[2]
    for function in range(data.starts[term], data.starts[term + 1]):
        width = fit.width[0]
        _regress(data, fit, function, cross, weights, targets)
        pivot = max(data.gram[function, function] - _dot(cross, weights, width), 0.0) + ridge
        weights[width] = -1.0
        for slot in range(width + 1):
            fit.inverse[slot, width] = fit.inverse[width, slot] = 0.0
        for k in range(len(fit.squares)):
            fit.coefficients[k, width] = 0.0
        fit.functions[width], fit.term_of[width], fit.ridge[width] = function, term, ridge
        fit.width[0] += 1
        _update(fit, weights, targets, pivot)


@inline
def _drop(fit: _Regression, term: int, scratch: np.ndarray) -> None:
    weights, targets = scratch[1], scratch[2]
    for slot in range(fit.width[0] - 1, -1, -1):
        if fit.term_of[slot] != term:
            continue
        last = fit.width[0] - 1
        for i in range(last + 1):
            weights[i] = -fit.inverse[slot, i]
        for k in range(len(fit.squares)):
            targets[k] = fit.coefficients[k, slot]
        _update(fit, weights, targets, weights[slot])
        for i in range(last):
            fit.inverse[slot, i] = fit.inverse[i, slot] = fit.inverse[last, i]
        fit.inverse[slot, slot] = fit.inverse[last, last]
        for k in range(len(fit.squares)):
            fit.coefficients[k, slot] = fit.coefficients[k, last]
        fit.functions[slot], fit.term_of[slot] = fit.functions[last], fit.term_of[last]
        fit.ridge[slot], fit.width[0] = fit.ridge[last], last


@inline
def _update(fit: _Regression, weights: np.ndarray, targets: np.ndarray, pivot: float) -> None:
    """The rank-one change by which a function enters, or with a negative pivot leaves."""
    width = fit.width[0]
    for slot in range(width):
        factor = weights[slot] / pivot
        for i in range(width):
            fit.inverse[slot, i] += factor * weights[i]
        for k in range(len(fit.squares)):
            fit.coefficients[k, slot] -= factor * targets[k]
    for k in range(len(fit.squares)):
        fit.squares[k] -= targets[k] ** 2 / pivot
