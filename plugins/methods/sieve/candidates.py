"""The terms on offer to `sieve`'s chain: those that could join a draw, or replace part of one."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from benchbed.plugins.methods.sieve.basis import DEGREES, Basis, orthonormal
from benchbed.plugins.methods.sieve.prior import log_bayes_factor, log_shape_shares
from benchbed.plugins.methods.sieve.response import Fit, Response
from benchbed.plugins.methods.sieve.scan import scan_all, scan_partners, scan_singles
from benchbed.plugins.methods.sieve.terms import (
    FEATURES,
    MAX_ORDER,
    distinct,
    expand,
    lines_on,
    terms_on,
)

#: The candidates' cross-products take about this many multiplications, within these bounds on the
#: number of functions. Few rows leave many terms plausible, and make each cheap.
WORK, FUNCTIONS = 2e9, (500, 1800)
#: A term whose estimated log odds are lower is no candidate.
LOWEST_LOG_ODDS = -12.0
#: Each member of a term is tried against this many of its most similar features, and of the
#: features that best fit in its place.
RIVALS = 12
#: The draws around whose terms the table is scanned. The others only judge the nominees.
SEARCHED_DRAWS = 4
#: The most features of a draw that are tried as partners of every other.
MAX_ANCHORS = 16
#: All pairs are not scanned again on a residual that shares this much with a scanned one.
SAME_RESIDUAL = 0.8
#: With more features, a scan of all pairs is most of a fit. It then waits for so many rounds, in
#: which the residual loses what cheaper scans can find, and is repeated only if it found a term.
VERY_WIDE, CHEAP_ROUNDS = 8000, 2
#: Keeps a function that the model already holds from seeming new through rounding.
RIDGE = 0.5


class Draw(NamedTuple):
    """A state of the chain, with its regression."""

    terms: np.ndarray
    widths: np.ndarray
    fit: Fit

    def removals(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each term, the directions that the fit loses without it, and its parts along them.

        The directions are combinations of the draw's functions: (width, functions).
        """
        for end, width in zip(self.widths.cumsum(), self.widths, strict=True):
            own = slice(end - width, end)
            root = np.linalg.inv(np.linalg.cholesky(self.fit.inverse[own, own]))
            yield root @ self.fit.inverse[own], root @ self.fit.coefficients[own]

    def strongest_features(self) -> np.ndarray:
        """Its features, from those of the term that it could least do without."""
        strengths = [-np.square(parts).sum() for _, parts in self.removals()]
        ranked = dict.fromkeys(self.terms[np.argsort(strengths), FEATURES].ravel().tolist())
        return np.array([j for j in ranked if j >= 0], int)

    def shares(self, terms: np.ndarray) -> tuple[float, float]:
        """The shares of the variance that `terms`, a mask, explain alone and beyond the others."""
        own, fit = np.repeat(terms, self.widths), self.fit
        outputs = fit.residuals + fit.coefficients.T @ fit.functions
        functions, coefficients = fit.functions[own], fit.coefficients[own]
        cross = functions @ outputs.T
        alone = cross * np.linalg.solve(functions @ functions.T + RIDGE * np.eye(len(cross)), cross)
        beyond = coefficients * np.linalg.solve(fit.inverse[own][:, own], coefficients)
        total = np.square(outputs).sum() + 1e-300
        return float(alone.sum() / total), float(beyond.sum() / total)


class Nominator:
    """Scans the whole table around the chains' draws."""

    def __init__(self, basis: Basis, response: Response, budget: int | None = None) -> None:
        self._basis, self._response = basis, response
        self._budget = budget or int(np.clip(np.sqrt(WORK / basis.n_rows), *FUNCTIONS))
        self._scanned: list[np.ndarray] = []
        self._rounds = 0
        #: What the scans of all pairs and triples found, which is too dear to find again.
        self._products = lines_on(basis.candidates[:0])

    def candidates(self, draws: Sequence[Draw], kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`distinct` terms, `kept` among them, and each one's estimated log odds."""
        self._rounds += 1
        nominees = [kept, *self._singles(draws), *self._partners(draws[0]), *self._rivals(draws)]
        terms = distinct(np.vstack([*nominees, self._products]))
        terms, widths, log_odds = self._log_odds(draws, terms)
        known = set(map(tuple, kept.tolist()))
        stays = np.array([term in known for term in map(tuple, terms.tolist())])
        log_odds_of_new = np.where(stays, -np.inf, log_odds)
        # A wide term, such as a text column, must not crowd out all the others.
        costs = np.minimum(widths, 50)
        chosen = stays.copy()
        for order, budget in self._queues(draws, terms, widths, log_odds_of_new):
            chosen[order[costs[order].cumsum() <= budget]] = True
        chosen[log_odds.argmax()] = True
        return terms[chosen], log_odds[chosen]

    def _queues(
        self, draws: Sequence[Draw], terms: np.ndarray, widths: np.ndarray, log_odds: np.ndarray
    ) -> Iterator[tuple[np.ndarray, int]]:
        """Indices of `terms` in order of preference, and how many functions they may fill."""
        order = np.argsort(np.log(widths) - log_odds)
        yield order[log_odds[order] > LOWEST_LOG_ODDS], self._budget

    def promise(self, draw: Draw) -> np.ndarray:
        """(features,) approximate -log p of each alone, against the residual of `draw`."""
        outputs = self._scan_outputs(draw.fit.residuals)
        return np.asarray(scan_singles(self._basis, outputs).max(axis=0))

    def _partners(self, draw: Draw) -> Iterator[np.ndarray]:
        """New pairs and triples, in the residual of `draw`."""
        basis, outputs = self._basis, self._scan_outputs(draw.fit.residuals)
        if not len(outputs):
            return
        anchors = draw.strongest_features()[:MAX_ANCHORS]
        if len(anchors):
            for features, degree in scan_partners(basis, outputs, anchors):
                yield terms_on(basis, features, curved=degree > 1)
            yield terms_on(basis, np.array([*combinations(anchors[:8], 2)], int).reshape(-1, 2))
        if len(basis.candidates) > VERY_WIDE and not self._is_worth_scanning(draw):
            return
        shared = [np.square(outputs @ other.T).sum() / len(outputs) for other in self._scanned]
        if max(shared, default=0) < SAME_RESIDUAL and len(self._scanned) < 3:
            self._scanned.append(outputs)
            found = [terms_on(basis, f, curved=d > 1) for f, d in scan_all(basis, outputs, anchors)]
            self._products = np.vstack([self._products, *found])

    def _is_worth_scanning(self, draw: Draw) -> bool:
        if not self._scanned:
            return self._rounds > CHEAP_ROUNDS
        found = set(map(tuple, self._products[:, FEATURES].tolist()))
        return not found.isdisjoint(map(tuple, draw.terms[:, FEATURES].tolist()))

    def _singles(self, draws: Sequence[Draw]) -> Iterator[np.ndarray]:
        """The features that do best as straight lines, or as curves in a residual."""
        basis, everyone = self._basis, self._basis.candidates
        lines, _, log_odds = self._log_odds(draws, lines_on(everyone))
        best = lines[top(log_odds, self._budget // 2), FEATURES.start]
        yield terms_on(basis, best[:, None], curved=False)
        count = self._budget // 30
        curved = everyone[top(self.promise(draws[0])[everyone], count)]
        yield terms_on(basis, np.union1d(best[:count], curved)[:, None])

    def _rivals(self, draws: Sequence[Draw]) -> Iterator[np.ndarray]:
        """Terms that differ in their shape, or in one feature, from a term of the first draws."""
        basis, everyone = self._basis, self._basis.candidates
        singles, seen = [everyone[:0]], set()
        for draw in draws[:SEARCHED_DRAWS]:
            for term, (directions, parts) in zip(draw.terms, draw.removals(), strict=True):
                members = term[FEATURES][term[FEATURES] >= 0]
                if (key := tuple(members.tolist())) in seen:
                    continue
                seen.add(key)
                without = draw.fit.residuals + parts.T @ directions @ draw.fit.functions
                without = self._scan_outputs(without)
                singles += [members, self._best_with(without, members[:0], DEGREES[:-1])]
                if len(members) < MAX_ORDER and len(seen) <= MAX_ANCHORS:
                    yield self._joined(members, self._best_with(without, members))
                if len(members) == 1:
                    continue
                yield terms_on(basis, members[None])
                for member in members:
                    others = members[members != member]
                    yield self._joined(others, self._best_with(without, others))
                    yield terms_on(basis, others[None], curved=False)
        terms = distinct(np.vstack([draw.terms for draw in draws[:SEARCHED_DRAWS]]))
        used = np.setdiff1d(terms[:, FEATURES], -1)
        for feature, similarity in zip(used, basis.similarity(used, everyone), strict=True):
            nearest = top(similarity, RIVALS + 1)
            rivals = everyone[nearest[similarity[nearest] > 0.25]]
            singles.append(rivals)
            own = terms[(terms[:, FEATURES] == feature).any(axis=1) & (terms[:, -2] >= 0)]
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
        promise = scan_singles(basis, weighted, degrees).max(axis=0)[basis.candidates]
        return np.asarray(basis.candidates[top(promise, RIVALS)])

    def _scan_outputs(self, residuals: np.ndarray) -> np.ndarray:
        scores = self._response.unwhiten(residuals)
        return orthonormal(scores / (np.abs(scores).max() + 1e-300), 1e-12)

    def _cross_products(
        self, terms: np.ndarray, known: np.ndarray
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Batches of terms, their widths, and their functions' products with selves and `known`."""
        for batch in expand(self._basis, terms):
            white = self._response.whiten(batch.functions)
            yield batch.terms, batch.widths, np.vecdot(white, white), white @ known.T

    def _log_odds(self, draws: Sequence[Draw], terms: np.ndarray) -> tuple[np.ndarray, ...]:
        """The terms that exist, their widths, and their best odds of joining or replacing.

        The estimate takes a term's functions for orthogonal, and its size for the best one.
        """
        basis = self._basis
        known = np.vstack([part for d in draws for part in (d.fit.functions, _standard(d.fit))])
        batches = self._cross_products(terms, known.astype(np.float32))
        terms, widths, squares, cross = map(np.concatenate, zip(*batches, strict=True))
        cross, starts = np.ascontiguousarray(cross.T), widths.cumsum() - widths
        n_outputs = len(self._response.outputs)
        shares, freedom = log_shape_shares(basis, terms), (widths * n_outputs).astype(np.float32)
        places = np.ascontiguousarray(terms[:, FEATURES].T)
        best = np.full(len(terms), -np.inf)

        def by_term(values: np.ndarray) -> np.ndarray:
            return values if len(values) == len(terms) else np.add.reduceat(values, starts)

        for draw in draws:
            fit, width = draw.fit, len(draw.fit.functions)
            own, products, cross = np.split(cross, [width, width + n_outputs])
            left = squares - (own * (fit.inverse.astype(np.float32) @ own)).sum(axis=0)
            left = left.clip(0) + RIDGE
            # The prior cost of naming a feature: one of all, or one of those in use.
            members = draw.terms[:, FEATURES]
            uses = np.bincount(members[members >= 0], minlength=len(basis.original))
            new, old = np.log([len(basis.candidates), 1 + int(np.count_nonzero(uses))])
            cost = np.append(np.where(uses, old, new), 0)[places].sum(axis=0)
            gains = by_term(np.square(products).sum(axis=0) / left)
            joining = log_bayes_factor(gains, freedom) + shares - cost + np.log1p(len(members))
            best, held = np.maximum(best, joining), log_shape_shares(basis, draw.terms)
            for i, (directions, parts) in enumerate(draw.removals()):
                parts = (parts / np.sqrt(fit.noise)).astype(np.float32)
                along = np.dot(directions.astype(np.float32), own)
                freed = np.square(along).sum(axis=0)
                gains = np.square(products + np.dot(parts.T, along)).sum(axis=0) / (left + freed)
                factor = log_bayes_factor(by_term(gains), freedom) + shares
                factor -= log_bayes_factor(np.square(parts).sum(), parts.size) + held[i]
                # A like term can take over a feature that other terms use too, if they all do.
                counts = uses[members[i, members[i] >= 0]]
                alone, all_new = np.where(counts > 1, old, new).sum(), new * len(counts)
                saved = np.where(by_term(freed - left) > 0, all_new, alone)
                best = np.maximum(best, factor - (cost - saved).clip(0))
        return terms, widths, best


def _standard(fit: Fit) -> np.ndarray:
    return np.asarray(fit.residuals / np.sqrt(fit.noise)[:, None], np.float32)


def _renamed(basis: Basis, term: np.ndarray, feature: int, rivals: np.ndarray) -> np.ndarray:
    """`term` with each of `rivals` in the place of `feature`."""
    members = term[FEATURES][term[FEATURES] >= 0]
    terms = terms_on(basis, np.where(members == feature, rivals[:, None], members))
    return np.asarray(terms[terms[:, 0] == term[0]])


def top(values: np.ndarray, count: int) -> np.ndarray:
    best = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return np.asarray(best[np.argsort(-values[best])])
