"""How `sieve` grows, corrects and prunes its set of features.

A feature's *evidence* is -log of its p-value, corrected for the terms that it could have been in.
"""

import heapq
from collections.abc import Iterable

import numpy as np

from benchbed.plugins.methods.sieve.basis import DEGREES, Term
from benchbed.plugins.methods.sieve.budget import SHARES, Claim, bar
from benchbed.plugins.methods.sieve.model import Model
from benchbed.plugins.methods.sieve.scan import scan_partners, scan_singles, scan_strangers
from benchbed.plugins.methods.sieve.score import Residual

#: Rounds of growing, training and pruning. Most searches settle in two.
MAX_ROUNDS = 6
#: The strongest chosen features, which are tried as partners of every other at every degree.
MAX_ANCHORS = 16
#: Terms that add no feature are admitted until the model has this many functions.
MAX_REFINED_WIDTH = 100
#: Features that one scan can nominate alone.
MAX_SINGLES = 200
#: Correlated features that are tried in the place of each chosen one.
RIVALS = 3
#: A rival takes a feature's place if its -log p is this much larger, so that copies do not swap.
SWAP_GAIN = 1.0
#: Features that one look ahead can admit.
LOOKAHEAD = 6
#: In a wide table, features picked to fit noise flatter each other. So the one that ends a look
#: ahead needs up to this much more evidence: all of it from one feature per row, or per group.
LOOKAHEAD_PRICE = 2.0
#: The dear scan is not repeated on a residual that shares this much with one that held nothing.
SAME_RESIDUAL = 0.96


class Search:
    """`run` leaves the selection in `model.chosen`."""

    def __init__(self, model: Model, fdr: float) -> None:
        self._model, self._fdr = model, fdr
        self._basis, self._chosen = model.basis, model.chosen
        self._count = len(model.basis.candidates)
        groups = model.problem.groups
        n_units = model.basis.n_rows if groups is None else len(np.unique(groups))
        self._lookahead_price = LOOKAHEAD_PRICE * min(self._count / n_units, 1)
        self._evidence = np.full(model.problem.n_features, -np.inf)
        #: The latest residual in which the dear scan found nothing.
        self._scanned = np.empty((0, model.basis.n_rows))

    def run(self) -> np.ndarray:
        """Returns each feature's evidence, given the chosen features other than itself."""
        seen: list[set[int]] = [set()]
        for _ in range(MAX_ROUNDS if self._count else 0):
            settled = dict(self._chosen)
            self._grow()
            self._swap()
            if self._chosen.keys() == settled.keys():
                break
            self._model.train_networks()
            self._prune()
            if set(self._chosen) in seen:
                break
            seen.append(set(self._chosen))
        self._evidence[list(self._chosen)] = list(self._chosen.values())
        return self._evidence

    def _bar(self, size: int) -> float:
        return bar(size, self._count, self._fdr)

    def _grow(self) -> None:
        """Admit terms until the cheap scans, and then the dear ones, find no new feature."""
        steps = self._add_singles, self._add_partners, self._look_ahead, self._add_strangers
        residual, step = self._model.residual(), 0
        while step < len(steps) and len(residual.outputs):
            size = len(self._chosen)
            residual = steps[step](residual)
            step = step + 1 if len(self._chosen) == size else 0
        self._model.refresh()

    def _add_singles(self, residual: Residual) -> Residual:
        return self._admit(self._nominate(scan_singles(self._basis, residual.outputs)), residual)

    def _add_partners(self, residual: Residual) -> Residual:
        if not self._chosen:
            return residual
        basis = self._basis
        terms = scan_partners(basis, residual.outputs, self._anchors(), basis.candidates)
        return self._admit(terms, residual)

    def _add_strangers(self, residual: Residual) -> Residual:
        outputs = residual.outputs
        if np.square(outputs @ self._scanned.T).sum() > SAME_RESIDUAL * len(outputs):
            return residual
        after = self._admit(scan_strangers(self._basis, outputs, self._anchors()), residual)
        if after is residual:
            self._scanned = outputs
        return after

    def _anchors(self) -> np.ndarray:
        return np.array(sorted(self._chosen, key=lambda j: -self._chosen[j])[:MAX_ANCHORS], int)

    def _look_ahead(self, residual: Residual) -> Residual:
        """Admit features that fail now, if a later one then passes: each hides the others."""
        path: dict[Term, float] = {}
        ahead = residual
        for _ in range(min(LOOKAHEAD, (self._basis.n_rows - 2 * residual.span.width) // 12)):
            promise = scan_singles(self._basis, ahead.outputs, DEGREES[:1])[0]
            promise[[*self._chosen, *(term.features[0] for term in path)]] = 0
            if not promise.any():
                break
            term = Term((int(promise.argmax()),), 1)
            path[term] = self._evidence_of(term, ahead)
            ahead = self._model.extended(ahead, term)
            if path[term] >= self._bar(len(self._chosen) + len(path)) + self._lookahead_price:
                self._model.claims += map(Claim, path)
                self._chosen.update({term.features[0]: path[term] for term in path})
                return ahead
        return residual

    def _nominate(self, singles: np.ndarray) -> list[Term]:
        """The most promising features, each at its best degree. The rest keep the scan's figure."""
        features = self._basis.candidates
        by_degree = singles + np.log([[SHARES[1, degree]] for degree in DEGREES])
        promise, degrees = by_degree.max(axis=0), by_degree.argmax(axis=0)
        hopeful = np.count_nonzero(promise[features] > self._bar(len(self._chosen) + 10) - 1)
        nominees = features[np.argsort(-promise[features])[: min(hopeful + 8, MAX_SINGLES)]]
        self._evidence[features] = promise[features]
        self._evidence[nominees] = -np.inf
        return [Term((int(j),), DEGREES[degrees[j]]) for j in nominees]

    def _admit(self, terms: Iterable[Term], residual: Residual) -> Residual:
        """Admit the strongest of `terms` one by one, each tested given those before it."""
        found = {term: self._evidence_of(term, residual) for term in terms}
        newcomers: dict[int, float] = {}
        for term, evidence in found.items():
            for j in self._new(term):
                newcomers[j] = max(newcomers.get(j, -np.inf), evidence)
                self._evidence[j] = max(self._evidence[j], evidence)
        # A step-up rule: many weak features can clear a bar together that none clears alone.
        ranked = enumerate(sorted(newcomers.values(), reverse=True), len(self._chosen) + 1)
        sizes = [size for size, evidence in ranked if evidence >= self._bar(size)]
        needed = self._bar(max(sizes, default=len(self._chosen)))

        queue = sorted((-evidence, term) for term, evidence in found.items() if evidence >= needed)
        while queue and residual.span.width < self._basis.n_rows / 2:
            term = heapq.heappop(queue)[1]
            evidence, new = self._evidence_of(term, residual), self._new(term)
            if evidence < needed or not (new or residual.span.width < MAX_REFINED_WIDTH):
                continue
            if queue and evidence < -queue[0][0]:
                heapq.heappush(queue, (-evidence, term))
                continue
            self._model.claims.append(Claim(term, frozenset(self._chosen)))
            self._chosen.update(dict.fromkeys(new, evidence))
            residual = self._model.extended(residual, term)
        return residual

    def _new(self, term: Term) -> list[int]:
        return [j for j in term.features if j not in self._chosen]

    def _evidence_of(self, term: Term, residual: Residual) -> float:
        new = self._new(term)
        price = Claim(term, frozenset(self._chosen)).price((new or term.features)[0], self._count)
        return self._model.surprise(term, new, residual) - price

    def _swap(self) -> None:
        """A greedy choice may take a true feature's neighbour. Judge again, given all the rest."""
        model = self._model
        for feature in list(self._chosen):
            rivals = [j for j in self._basis.neighbours(feature, RIVALS) if j not in self._chosen]
            own = [claim for claim in model.claims if feature in claim.term.features]
            if not (rivals and own):
                continue
            residual = model.residual(without=feature, networks=False)
            surprises = {
                j: model.joint_surprise([c.renamed(feature, j).term for c in own], j, residual)
                for j in (feature, *rivals)
            }
            best = max(surprises, key=surprises.__getitem__)
            if surprises[best] > surprises[feature] + SWAP_GAIN:
                self._chosen[best] = self._chosen.pop(feature)
                model.claims = [claim.renamed(feature, best) for claim in model.claims]
                model.refresh()

    def _prune(self) -> None:
        """Test each chosen feature given all the others, and drop those that fail, worst first.

        Each is tested again just before it goes, so of two near copies one stays.
        """
        chosen, size = self._chosen, 0
        while len(chosen) != size:
            size = len(chosen)
            failing = [j for j in chosen if not self._holds(j)]
            for feature in sorted(failing, key=chosen.__getitem__):
                if len(chosen) == size or not self._holds(feature):
                    self._evidence[feature] = chosen.pop(feature)
        self._model.refresh()

    def _holds(self, feature: int) -> bool:
        """Whether a chosen feature still clears the bar. Its evidence is brought up to date."""
        model, others = self._model, self._chosen.keys() - {feature}
        own = [claim for claim in model.claims if set(claim.term.features) - others == {feature}]
        top = max((claim.term.degree for claim in own), default=1)
        claims = [Claim(Term((feature,), degree)) for degree in DEGREES if degree <= top]
        claims += [claim for claim in own if len(claim.term.features) > 1]
        # Where the networks all but separate the classes, too few errors are left for a test.
        for networks in (True, False):
            residual = model.residual(without=feature, networks=networks)
            self._chosen[feature] = max(
                model.surprise(claim.term, [feature], residual) - claim.price(feature, self._count)
                for claim in claims
            )
            if self._chosen[feature] >= self._bar(len(self._chosen)):
                return True
        return False
