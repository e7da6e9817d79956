"""The features that `sieve` has chosen so far, and the residuals that they leave."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.basis import Basis, Term, orthonormal, products
from benchbed.plugins.methods.sieve.budget import Claim
from benchbed.plugins.methods.sieve.inputs import Tamed
from benchbed.plugins.methods.sieve.networks import Networks
from benchbed.plugins.methods.sieve.score import Residual, Span

FOLDS = 3
#: The search's networks train on at most this many rows. The tests use every row.
NETWORK_ROWS = 4000


class Model:
    """The admitted terms by least squares, beside the networks' held-out predictions."""

    def __init__(self, problem: Problem) -> None:
        if problem.task == "regression":
            values = problem.y[:, None]
            problem = replace(problem, y=Tamed(values)(values)[:, 0])
        self.problem = problem
        self.basis = Basis(problem.X, problem.feature_of)
        #: Each chosen feature, with its latest evidence.
        self.chosen: dict[int, float] = {}
        self.claims: list[Claim] = []
        self.target = as_outputs(problem)
        self._networks: Networks | None = None
        self.refresh()

    def refresh(self) -> None:
        """Call after a change to `chosen` or `claims`. A removal alone can do without."""
        self.claims = [c for c in self.claims if self.chosen.keys() >= set(c.term.features)]
        singles = [Term((feature,), 1) for feature in self.chosen]
        terms = with_margins([*singles, *(claim.term for claim in self.claims)])
        blocks = [np.ones((1, self.basis.n_rows)), *map(self.functions, terms)]
        self._span = Span.of(np.vstack(blocks))
        self._needs = [set(), *(set(term.features) for term in terms)]
        self._widths = [len(block) for block in blocks]

    def train_networks(self) -> None:
        self._networks = Networks(self.problem, list(self.chosen), FOLDS, NETWORK_ROWS)

    def residual(self, without: int | None = None, networks: bool = True) -> Residual:
        """What the chosen features leave unexplained, or all of them but one."""
        features = self.chosen.keys() - {without}
        span = self._span.only(np.repeat([need <= features for need in self._needs], self._widths))
        if networks and self._networks is not None and features:
            span = span.plus(self._networks.held_out(list(features)))
        return Residual(self.target, span, self.problem.groups)

    def extended(self, residual: Residual, term: Term) -> Residual:
        functions = np.vstack([self.functions(part) for part in with_margins([term])])
        return Residual(self.target, residual.span.plus(functions), self.problem.groups)

    def functions(self, term: Term) -> np.ndarray:
        """A feature alone also brings its raw values, or a neighbour could stand in for them."""
        functions = self.basis.expand(term)
        if len(term.features) > 1:
            return functions
        raw = self.problem.X[:, self.basis.columns(term.features[0])].T
        return orthonormal(np.vstack([functions, raw])) * math.sqrt(self.basis.n_rows)

    def surprise(self, term: Term, tested: Collection[int], residual: Residual) -> float:
        """-log p for `term`, as evidence for its `tested` features."""
        if self.basis.width(term) > self.basis.n_rows / 2:
            return 0.0
        blocks = {j: self.basis.block(j, term.degree) for j in term.features}
        if len(blocks) > 1:
            # Only what a feature does not share with the chosen ones may speak for it.
            blocks |= {j: residual.span.remove(blocks[j]) for j in tested}
        return residual.surprise(products(list(blocks.values())))

    def joint_surprise(self, terms: Iterable[Term], feature: int, residual: Residual) -> float:
        """-log p for all that `feature` brings to the model through `terms`."""
        own = [term for term in with_margins(terms) if feature in term.features]
        return residual.surprise(np.vstack([self.functions(term) for term in own]))


def as_outputs(problem: Problem) -> np.ndarray:
    """The target as (1, rows) values, or as (classes, rows) indicators."""
    if problem.task == "regression":
        return problem.y[None]
    return np.eye(problem.n_classes)[:, problem.y]


def with_margins(terms: Iterable[Term]) -> list[Term]:
    """`terms` and each of their features alone: each set of features once, at its top degree."""
    degrees: dict[tuple[int, ...], int] = {}
    for term in terms:
        for features in (term.features, *((feature,) for feature in term.features)):
            degrees[features] = max(degrees.get(features, 0), term.degree)
    return [Term(*item) for item in degrees.items()]
