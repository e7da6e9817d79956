"""One feature can stand in for several that it follows. Its set then grows to hold them."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchbed.plugins.methods.sieve.basis.base import Basis
from benchbed.plugins.methods.sieve.misfit import Misfit
from benchbed.plugins.methods.sieve.posterior import Posterior
from benchbed.plugins.methods.sieve.sets import CredibleSet, members_of
from benchbed.plugins.methods.sieve.settings import StandInSettings
from benchbed.plugins.methods.sieve.terms import FEATURES, SHAPE, SHAPES

_STRAIGHT = np.array([shape.is_straight and shape.order == 1 for shape in SHAPES])


class Rival:
    """A finding's fitted effect, against its ridge regression on the terms of other features.

    All is taken beyond the terms of the `others`, whose features, like those in `barred`, cannot
    join the finding.
    """

    def __init__(
        self,
        posterior: Posterior,
        basis: Basis,
        finding: CredibleSet,
        others: Sequence[CredibleSet],
        barred: np.ndarray,
        misfit: Misfit,
        settings: StandInSettings,
    ) -> None:
        self._settings, self._gram = settings, posterior.stats.gram
        widths, gram, taken = posterior.widths, self._gram, members_of(others)
        self._members = np.repeat(posterior.terms[:, FEATURES], widths, axis=0)
        self._is_new = ~np.isin(self._members, [-1, *taken, *barred])
        own = posterior.touching(finding.features)
        whole = own & posterior.within(members_of([finding, *others])) & (posterior.frequencies > 0)
        own = np.repeat(whole if whole.any() else own, widths)
        given = (posterior.typical >= 0) & posterior.within(taken)
        places = np.flatnonzero(np.repeat(given, widths))
        root = np.linalg.cholesky(
            gram[np.ix_(places, places)] + np.diag(posterior.typical_ridge(given))
        )
        #: (given, functions) each function's parts along the others' terms.
        self._parts = np.linalg.solve(root, gram[places])
        # Of several outputs, the combination that the effect moves most.
        scale = np.sqrt(posterior.noise)
        coefficients = posterior.coefficients * own[:, None] / scale
        along = coefficients.T @ gram - (self._parts @ coefficients).T @ self._parts
        axis = np.linalg.eigh(along @ coefficients)[1][:, -1]
        cross = posterior.stats.cross / scale @ axis
        #: (functions,) products with the effect, and with the outcome.
        self._effect = axis @ along
        self._outcome = cross - np.linalg.solve(root, cross[places]) @ self._parts
        self._square = max(self._effect @ coefficients @ axis, 1e-12)
        self._chi_square = (self._outcome @ coefficients @ axis) ** 2 / self._square
        squares = 1.01 * gram.diagonal().clip(1e-9) - np.square(self._parts).sum(axis=0)
        #: (functions,) squared correlations with the effect.
        self._likeness = self._effect**2 / squares.clip(1e-9) / self._square
        # In a short, wide table, a few unrelated columns would add up to any effect.
        tried = self._is_new.sum(axis=1) * np.log(len(basis.candidates))
        by_chance = -np.expm1(-2 * (tried + np.log(settings.functions_tried)) / basis.n_rows)
        self._is_alike = self._likeness > np.maximum(by_chance, settings.lowest_likeness)
        self._design_effect = 1 + misfit.variance / settings.misfit_dof
        # Several weak effects add up to a line. Any other shape needs misfit to be mimicked.
        is_line = _STRAIGHT[posterior.terms[:, SHAPE]] & posterior.within(finding.features)
        lines = np.repeat(is_line, widths)
        straight = self._likeness[lines].max(initial=0) ** 4
        self._odds = settings.odds * min(1, max(straight, (self._design_effect - 1) / 2))
        # Misfit can favour a near copy in every term, so the fits cannot be trusted to compare.
        self._original, self._near = (
            basis.original,
            np.setdiff1d(basis.candidates, [*taken, *barred]),
        )
        alike = basis.similarity(np.array(finding.features[:1]), self._near)[0].clip(0, 1)
        expected = self._chi_square * (1 - alike) / 2 / self._design_effect
        closeness = ((alike - settings.near) / (1 - settings.near)).clip(0)
        self._near_odds = (1 - 1 / self._design_effect) ** 4 * closeness**2 * np.exp(-expected)

    def against(self, features: Sequence[int]) -> tuple[float, int]:
        """The chance that the effect is of `features`; and the likeliest rival, or else -1."""
        odds, feature = self._combination(features)
        near = self._near_odds * ~np.isin(self._near, features)
        if near.max(initial=0) > odds:
            feature = int(self._near[near.argmax()])
        return float(1 / (1 + odds + near.sum())), feature

    def _combination(self, features: Sequence[int]) -> tuple[float, int]:
        """The odds of the regression on terms without `features`, and its main feature."""
        settings = self._settings
        outside = self._is_new.any(axis=1) & ~np.isin(self._members, features).any(axis=1)
        likeness = self._likeness * (outside & self._is_alike)
        best = np.argsort(-likeness, kind="stable")[: settings.functions]
        best = best[likeness[best] > 0]
        if not len(best):
            return 0.0, -1
        gram = self._gram[np.ix_(best, best)] - self._parts[:, best].T @ self._parts[:, best]
        ridge = settings.ridge * np.linalg.eigvalsh(gram)[-1] * np.eye(len(best))
        weights = np.linalg.solve(gram + ridge, self._effect[best])
        square = weights @ gram @ weights
        explained = (weights @ self._effect[best]) ** 2 / square / self._square
        chi_square = max(weights @ self._outcome[best], 0) ** 2 / square
        log_ratio = (self._chi_square - chi_square) / 2 / self._design_effect
        is_new = self._is_new[best]
        pulls = np.repeat(weights * self._effect[best], is_new.sum(axis=1))
        named, which = np.unique(self._members[best][is_new], return_inverse=True)
        odds = self._odds * explained**settings.power * np.exp(min(-log_ratio, 50))
        return float(odds), int(named[np.bincount(which, pulls).argmax()])

    def wider(self, features: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], float]]:
        """Sets that take in the rival's features one by one, each with its chance `against` it."""
        for _ in range(1 + self._settings.added):
            chance, joining = self.against(features)
            yield features, chance
            if chance > self._settings.enough:
                return
            features = (*features, *np.flatnonzero(self._original == joining).tolist())
