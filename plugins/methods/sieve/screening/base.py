"""The terms on offer to the chains: those that could join a draw, or replace part of one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from benchbed.linalg import orthonormal
from benchbed.plugins.methods.sieve.basis.exact import ExactBasis
from benchbed.plugins.methods.sieve.basis.layers import DEGREES
from benchbed.plugins.methods.sieve.gaussian import WorkingModel
from benchbed.plugins.methods.sieve.posterior import JITTER, Draw
from benchbed.plugins.methods.sieve.prior import Prior
from benchbed.plugins.methods.sieve.screening.scan import scan_singles
from benchbed.plugins.methods.sieve.settings import ScreenSettings
from benchbed.plugins.methods.sieve.terms import FEATURES, MAX_ORDER, distinct, terms_on

#: A term with more functions, such as a text column, counts as this many against the budget.
MAX_COST = 50


class Reference(NamedTuple):
    """A draw on the rows that are scanned."""

    terms: np.ndarray
    widths: np.ndarray
    #: (functions, rows) whitened, and the inverse of their cross-products plus a ridge.
    white: np.ndarray
    inverse: np.ndarray
    #: (functions, outputs).
    coefficients: np.ndarray
    #: (outputs, rows) whitened residuals, and (outputs,) their variance.
    residuals: np.ndarray
    noise: np.ndarray

    @property
    def standardised(self) -> np.ndarray:
        return np.asarray(self.residuals / np.sqrt(self.noise)[:, None], np.float32)

    def removals(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each term, the directions that the fit loses without it, and its parts along them.

        The directions are combinations of the draw's functions: (width, functions).
        """
        for end, width in zip(self.widths.cumsum(), self.widths, strict=True):
            own = slice(end - width, end)
            root = np.linalg.inv(np.linalg.cholesky(self.inverse[own, own]))
            yield root @ self.inverse[own], root @ self.coefficients[own]

    def strongest_features(self) -> np.ndarray:
        """Its features, from those of the term that it could least do without."""
        strengths = [-np.square(parts).sum() for _, parts in self.removals()]
        ranked = dict.fromkeys(self.terms[np.argsort(strengths), FEATURES].ravel().tolist())
        return np.array([j for j in ranked if j >= 0], int)


class Screen(ABC):
    """Nominates terms, estimates their log odds, and fills a round's budget with the best.

    A subclass for each form of the basis scans the residual. Only the chains give a probability.
    """

    #: The rows on which terms are compared with each other.
    _basis: ExactBasis
    #: (features,) the approximate log Bayes factor of each alone, against the residual scanned.
    marginal_log_bf: np.ndarray

    def __init__(
        self, model: WorkingModel, prior: Prior, settings: ScreenSettings, n_rows: int
    ) -> None:
        self._model, self._prior, self._settings = model, prior, settings
        self._budget = int(np.clip(np.sqrt(settings.work / n_rows), *settings.functions))

    @abstractmethod
    def follow(self, draws: Sequence[Draw]) -> None:
        """Scan around these next. Call it before the working response is renewed."""

    def candidates(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`distinct` terms, `kept` among them, and each one's estimated log odds."""
        references = self._references()
        anchors = references[0].strongest_features()
        paired = anchors[: self._settings.paired_anchors]
        pairs = terms_on(self._basis, np.array([*combinations(paired, 2)], int).reshape(-1, 2))
        nominees = [kept, pairs, *self._nominees(references, anchors), *self._rivals(references)]
        terms, widths, log_odds = self._log_odds(references, distinct(np.vstack(nominees)))
        known = set(map(tuple, kept.tolist()))
        chosen = np.array([term in known for term in map(tuple, terms.tolist())])
        log_odds_of_new, costs = np.where(chosen, -np.inf, log_odds), np.minimum(widths, MAX_COST)
        for order, budget in self._queues(terms, widths, log_odds_of_new, anchors):
            chosen[order[costs[order].cumsum() <= budget]] = True
        chosen[log_odds.argmax()] = True
        return terms[chosen], log_odds[chosen]

    @abstractmethod
    def _references(self) -> list[Reference]:
        """The draws followed, on the rows of `_basis`."""

    @abstractmethod
    def _nominees(
        self, references: Sequence[Reference], anchors: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Terms that show in the first draw's residual, whose features are `anchors`."""

    @abstractmethod
    def _queues(
        self, terms: np.ndarray, widths: np.ndarray, log_odds: np.ndarray, anchors: np.ndarray
    ) -> Iterator[tuple[np.ndarray, int]]:
        """Indices of `terms` in order of preference, and how many functions they may fill."""

    @abstractmethod
    def _cross_products(
        self, terms: np.ndarray, known: np.ndarray
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Batches of terms, their widths, and their functions' products with selves and `known`."""

    @abstractmethod
    def _scores(self, residuals: np.ndarray) -> np.ndarray:
        """`WorkingModel.scores`, on the rows of `_basis`."""

    def _scan_outputs(self, residuals: np.ndarray) -> np.ndarray:
        scores = self._scores(residuals)
        return orthonormal(scores / (np.abs(scores).max() + 1e-300), 1e-12)

    def _rivals(self, references: Sequence[Reference]) -> Iterator[np.ndarray]:
        """Terms that differ in their shape, or in one feature, from a term of the first draws."""
        basis, everyone = self._basis, self._basis.candidates
        settings = self._settings
        scanned = references[: settings.scanned_draws]
        singles, seen = [everyone[:0]], set()
        for draw in scanned:
            for term, (directions, parts) in zip(draw.terms, draw.removals(), strict=True):
                members = term[FEATURES][term[FEATURES] >= 0]
                if (key := tuple(members.tolist())) in seen:
                    continue
                seen.add(key)
                without = draw.residuals + parts.T @ directions @ draw.white
                without = self._scan_outputs(without)
                singles += [members, self._best_with(without, members[:0], DEGREES[:-1])]
                if len(members) < MAX_ORDER - 1 and len(seen) <= settings.anchors:
                    yield self._joined(members, self._best_with(without, members))
                if len(members) == 1:
                    continue
                yield terms_on(basis, members[None])
                for member in members:
                    others = members[members != member]
                    yield self._joined(others, self._best_with(without, others))
                    yield terms_on(basis, others[None], curved=False)
        terms = distinct(np.vstack([draw.terms for draw in scanned]))
        used = np.setdiff1d(terms[:, FEATURES], -1)
        for feature, similarity in zip(used, basis.similarity(used, everyone), strict=True):
            nearest = top(similarity, settings.rivals + 1)
            rivals = everyone[nearest[similarity[nearest] > settings.rival_similarity]]
            singles.append(rivals)
            own = terms[
                (terms[:, FEATURES] == feature).any(axis=1) & (terms[:, FEATURES][:, 1] >= 0)
            ]
            yield from (_renamed(basis, term, feature, rivals) for term in own)
        yield terms_on(basis, np.unique(np.concatenate(singles))[:, None])

    def _joined(self, members: np.ndarray, partners: np.ndarray) -> np.ndarray:
        features = np.column_stack([np.tile(members, (len(partners), 1)), partners])
        return terms_on(self._basis, features, curved=False)

    def _best_with(
        self, outputs: np.ndarray, members: np.ndarray, degrees: tuple[int, ...] = (1,)
    ) -> np.ndarray:
        """The features whose product with `members` follows `outputs` best."""
        basis = self._basis
        product = basis.values[0, basis.main[members]].prod(axis=0)
        weighted = orthonormal(outputs * product, 1e-12)
        if not len(weighted):
            return members[:0]
        log_bf = scan_singles(basis, self._prior, weighted, degrees)[basis.candidates]
        return np.asarray(basis.candidates[top(log_bf, self._settings.rivals)])

    def _log_odds(
        self, references: Sequence[Reference], terms: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The terms that exist, their widths, and their best odds of joining or replacing.

        The estimate takes a term's functions for orthogonal, and its size for the best one.
        """
        basis, prior = self._basis, self._prior
        known = np.vstack([part for each in references for part in (each.white, each.standardised)])
        batches = self._cross_products(terms, known.astype(np.float32))
        terms, widths, squares, cross = map(np.concatenate, zip(*batches, strict=True))
        cross, starts = np.ascontiguousarray(cross.T), widths.cumsum() - widths
        n_outputs = len(self._model.outputs)
        shares, dof = prior.log_shape_shares(terms), (widths * n_outputs).astype(np.float32)
        places = np.ascontiguousarray(terms[:, FEATURES].T)
        best = np.full(len(terms), -np.inf)

        def by_term(values: np.ndarray) -> np.ndarray:
            return values if len(values) == len(terms) else np.add.reduceat(values, starts)

        for draw in references:
            width = len(draw.white)
            own, products, cross = np.split(cross, [width, width + n_outputs])
            left = squares - (own * (draw.inverse.astype(np.float32) @ own)).sum(axis=0)
            left = left.clip(0) + JITTER
            # The prior cost of naming a feature: one of all, or one of those in use.
            members = draw.terms[:, FEATURES]
            uses = np.bincount(members[members >= 0], minlength=basis.n_features)
            new, old = np.log([prior.n_features, 1 + int(np.count_nonzero(uses))])
            cost = np.append(np.where(uses, old, new), 0)[places].sum(axis=0)
            gains = by_term(np.square(products).sum(axis=0) / left)
            joining = prior.log_bayes_factor(gains, dof) + shares - cost + np.log1p(len(members))
            best, held = np.maximum(best, joining), prior.log_shape_shares(draw.terms)
            for i, (directions, parts) in enumerate(draw.removals()):
                parts = (parts / np.sqrt(draw.noise)).astype(np.float32)
                along = np.dot(directions.astype(np.float32), own)
                freed = np.square(along).sum(axis=0)
                gains = np.square(products + np.dot(parts.T, along)).sum(axis=0) / (left + freed)
                factor = prior.log_bayes_factor(by_term(gains), dof) + shares
                factor -= prior.log_bayes_factor(np.square(parts).sum(), parts.size) + held[i]
                # A like term can take over a feature that other terms use too, if they all do.
                counts = uses[members[i, members[i] >= 0]]
                alone, all_new = np.where(counts > 1, old, new).sum(), new * len(counts)
                saved = np.where(by_term(freed - left) > 0, all_new, alone)
                best = np.maximum(best, factor - (cost - saved).clip(0))
        return terms, widths, best


def _renamed(basis: ExactBasis, term: np.ndarray, feature: int, rivals: np.ndarray) -> np.ndarray:
    """`term` with each of `rivals` in the place of `feature`."""
    members = term[FEATURES][term[FEATURES] >= 0]
    terms = terms_on(basis, np.where(members == feature, rivals[:, None], members))
    return np.asarray(terms[terms[:, 0] == term[0]])


def top(values: np.ndarray, count: int) -> np.ndarray:
    best = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return np.asarray(best[np.argsort(-values[best])])
