"""Published test functions with known interactions: Tsang's ten, and the six of L2X and INVASE."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from numbers import Real

import numpy as np
from numpy import arccos, arcsin, arctan, cos, exp, log, pi, sin, sinh, sqrt, tanh
from scipy.special import expit

from benchbed.data.dataset import Dataset, Roles
from benchbed.errors import UserError, unknown
from benchbed.plugins.datasets._generated import check_shape, shuffled_table

#: A summand. Its parameters name its columns, and those act together.
Term = Callable[..., np.ndarray]

_F1: list[Term] = [
    lambda x1, x2, x3: pi ** (x1 * x2) * sqrt(2 * x3),
    lambda x3, x5: log(1 + x3 + x5),
    lambda x7, x8, x9, x10: -x9 / (1 + x10) * sqrt(x7 / (1 + x8)),
    lambda x2, x7: -x2 * x7,
]
_F3: list[Term] = [
    lambda x1, x2: exp(abs(x1 - x2)),
    lambda x2, x3: x2 * x3,
    lambda x3, x4: -(x3 ** (2 * x4)),
    lambda x4, x5, x7, x8: log(x4**2 + x5**2 + x7**2 + x8**2),
    lambda x9: x9,
    lambda x10: 1 / (1 + x10**2),
]
#: On (0, 1), abs(x6 + x7) in F5 and max(x3 x4 + x6, 0) in F7 are plain sums.
TSANG: Mapping[str, Sequence[Term]] = {
    "F1": [*_F1, lambda x4: -arcsin(x4)],
    "F2": [*_F1, lambda x4: -arcsin(x4 / 2)],
    "F3": _F3,
    "F4": [*_F3, lambda x1, x4: (x1 * x4) ** 2],
    "F5": [
        lambda x1, x2, x3: 1 / (1 + x1**2 + x2**2 + x3**2),
        lambda x4, x5: sqrt(x4 + x5),
        lambda x6: x6,
        lambda x7: x7,
        lambda x8, x9, x10: x8 * x9 * x10,
    ],
    "F6": [
        lambda x1, x2: exp(x1 * x2 + 1),
        lambda x3, x4: -exp(x3 + x4 + 1),
        lambda x5, x6, x8: cos(x5 + x6 - x8),
        lambda x8, x9, x10: sqrt(x8**2 + x9**2 + x10**2),
    ],
    # Each x of the sum of all ten stands in a term that has it.
    "F7": [
        lambda x1, x2: (arctan(x1) + arctan(x2)) ** 2 + x1 + x2,
        lambda x3, x4: x3 * x4 + x3 + x4,
        lambda x4, x5, x6, x7, x8: -((1 + x4 * x5 * x6 * x7 * x8) ** -2) + x5 + 2 * x6 + x8,
        lambda x7, x9: (x7 / (1 + x9)) ** 5 + x7 + x9,
        lambda x10: x10,
    ],
    "F8": [
        lambda x1, x2: x1 * x2,
        lambda x3, x5, x6: 2 ** (x3 + x5 + x6),
        lambda x3, x4, x5, x7: 2 ** (x3 + x4 + x5 + x7),
        lambda x7, x8, x9: sin(x7 * sin(x8 + x9)),
        lambda x10: arccos(0.9 * x10),
    ],
    "F9": [
        lambda x1, x2, x3, x4, x5: tanh(x1 * x2 + x3 * x4) * sqrt(x5),
        lambda x5, x6: exp(x5 + x6),
        lambda x6, x7, x8: log((x6 * x7 * x8) ** 2 + 1),
        lambda x9, x10: x9 * x10 + 1 / (1 + x10),
    ],
    "F10": [
        lambda x1, x2: sinh(x1 + x2),
        lambda x3, x5, x7: arccos(tanh(x3 + x5 + x7)),
        lambda x4, x5: cos(x4 + x5),
        lambda x7, x9: 1 / cos(x7 * x9),
    ],
}

_SYN1: list[Term] = [lambda x1, x2: x1 * x2]
_SYN2: list[Term] = [lambda x3: x3**2 - 4, lambda x4: x4**2, lambda x5: x5**2, lambda x6: x6**2]
_SYN3: list[Term] = [
    lambda x7: -10 * sin(0.2 * x7),
    lambda x8: abs(x8),
    lambda x9: x9,
    lambda x10: exp(-x10) - 2.4,
]
#: The log odds: one sum, or the first of two where x11 < 0 and else the second.
L2X: Mapping[str, Sequence[Sequence[Term]]] = {
    "Syn1": [_SYN1],
    "Syn2": [_SYN2],
    "Syn3": [_SYN3],
    "Syn4": [_SYN1, _SYN2],
    "Syn5": [_SYN1, _SYN3],
    "Syn6": [_SYN2, _SYN3],
}


def tsang(
    seed: int = 0,
    base: str = "F1",
    n_samples: int = 1000,
    n_features: int = 30,
    signal: float = 0.9,
) -> Dataset:
    """A function of Tsang, Cheng and Liu (2018), of up to ten uniform columns among decoys.

    It explains the share `signal` of the variance, and the rest is normal noise.
    """
    terms = TSANG[_problem(base, TSANG)]
    check_shape(n_samples, n_features, 10)
    if isinstance(signal, bool) or not isinstance(signal, Real) or not 0 < signal <= 1:
        raise UserError(f"dataset.signal is a share above 0 and at most 1, not {signal!r}.")
    rng = np.random.default_rng(seed)
    X = rng.random((n_samples, n_features))
    effect = _sum(terms, X)
    y = effect + effect.std() * sqrt(1 / signal - 1) * rng.normal(size=n_samples)
    roles = _roles([_columns(term) for term in terms])
    return Dataset(shuffled_table(X, rng), y, "regression", roles=roles)


def l2x(seed: int = 0, base: str = "Syn4", n_samples: int = 1000, n_features: int = 30) -> Dataset:
    """A problem of Chen et al. (2018) and Yoon et al. (2019): two classes, on normal columns."""
    first, *rest = L2X[_problem(base, L2X)]
    check_shape(n_samples, n_features, 11)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_samples, n_features))
    log_odds, groups = _sum(first, X), [_columns(term) for term in first]
    for second in rest:
        log_odds = np.where(X[:, 10] < 0, log_odds, _sum(second, X))
        groups = [[*_columns(term), "x11"] for term in (*first, *second)]
    y = (rng.random(n_samples) < expit(log_odds)).astype(int)
    return Dataset(shuffled_table(X, rng), y, "binary", roles=_roles(groups))


def _problem(base: object, known: Mapping[str, object]) -> str:
    """By its name in any case, or by its number."""
    for number, name in enumerate(known, 1):
        if str(base).lower() in (name.lower(), str(number)):
            return name
    raise unknown("dataset.base", base, known)


def _columns(term: Term) -> list[str]:
    return list(inspect.signature(term).parameters)


def _sum(terms: Sequence[Term], X: np.ndarray) -> np.ndarray:
    values = [term(*(X[:, int(name[1:]) - 1] for name in _columns(term))) for term in terms]
    return np.sum(values, axis=0)


def _roles(groups: Sequence[Sequence[str]]) -> Roles:
    true = sorted({name for group in groups for name in group}, key=lambda name: int(name[1:]))
    return Roles(true, interactions=[group for group in groups if len(group) > 1])
