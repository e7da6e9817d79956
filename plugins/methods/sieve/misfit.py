"""What the terms cannot fit, as a Gaussian process on the findings' leads.

A feature that correlates with the true ones can pick up their misfit, and with enough rows the
chains are certain of it. So each finding is judged again beside that process on the others.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.special import expit, logit

from benchbed.plugins.methods.sieve.basis.base import Basis, Functions
from benchbed.plugins.methods.sieve.gaussian import WorkingModel
from benchbed.plugins.methods.sieve.posterior import JITTER, Posterior
from benchbed.plugins.methods.sieve.prior import Prior
from benchbed.plugins.methods.sieve.sets import CredibleSet, members_of
from benchbed.plugins.methods.sieve.settings import MisfitSettings
from benchbed.plugins.methods.sieve.terms import FEATURES, lines_on

#: The variances of the process that are tried, as chi-squares on the rows used.
_VARIANCES = np.append(0, np.logspace(-1, 6, 29))
#: Added to the kernel's diagonal, since landmarks may coincide.
_NUGGET = 1e-4
#: The draws cannot show a higher probability.
_CERTAIN = 0.999


class Misfit(NamedTuple):
    #: The process's prior variance, in units of the noise's.
    amplitude: float
    #: What it adds to the findings' main terms, and what all terms explain, both as chi-squares.
    variance: float
    explained: float


class _Kernel(NamedTuple):
    """A Matérn 3/2 kernel on ranks, in the subset-of-regressors approximation."""

    #: Takes rows to (landmarks, rows) covariances.
    at: Callable[[np.ndarray], np.ndarray]
    #: (landmarks, landmarks) the prior precision of their coefficients.
    precision: np.ndarray


class Retest:
    """Of disjoint `findings`, the strongest first, which explain those `shares` of the variance."""

    def __init__(
        self,
        basis: Basis,
        model: WorkingModel,
        prior: Prior,
        posterior: Posterior,
        findings: Sequence[CredibleSet],
        shares: Sequence[float],
        settings: MisfitSettings,
        rng: np.random.Generator,
    ) -> None:
        self._basis, self._model, self._prior, self._posterior = basis, model, prior, posterior
        self._settings, self._shares = settings, dict(zip(findings, shares, strict=True))
        self._landmarks = np.sort(rng.permutation(basis.n_rows)[: settings.landmarks])
        #: The first tests take every so-manieth block of rows.
        self._step = max(round(basis.n_rows / settings.first_rows), 1)
        self.misfit = self._measure()

    def probabilities(self) -> dict[CredibleSet, float]:
        """Each finding's, beside a process on the others that hold. None rises."""
        if self.misfit.variance < self._settings.negligible:
            return {finding: finding.probability for finding in self._shares}
        held: list[CredibleSet] = []
        found: dict[CredibleSet, float] = {}
        # Forwards and then backwards, so that of two that explain each other the stronger stays.
        for finding in self._shares:
            found |= self._judge([finding], held, self._step, with_any=True)
            held += [finding] * (found[finding] > self._settings.held)
        for finding in held[-2::-1]:
            found |= self._judge([finding], [f for f in held if f != finding], self._step)
            if found[finding] <= self._settings.held:
                held.remove(finding)
        for finding in held:
            if self._step > 1 and found[finding] < 0.99 * finding.probability:
                found |= self._judge([finding], [f for f in held if f != finding], 1)
        return found | self._judge([f for f in self._shares if f not in held], held, 1)

    def _measure(self) -> Misfit:
        """By marginal likelihood, beside only the main terms: further ones are signs of misfit."""
        posterior, stats = self._posterior, self._posterior.stats
        main, kernel = posterior.main_terms(), self._kernel([*self._shares])
        # Weak lines that the typical state happens to lack are no misfit.
        leads = np.unique([finding.features[0] for finding in self._shares])
        lines = self._basis.evaluate(lines_on(leads))
        gram, share = self._products(kernel, [posterior.functions.only(main), lines], self._step)
        ridge = np.append(posterior.typical_ridge(main), np.full(lines.widths.sum(), JITTER))
        size = len(kernel.precision)
        gram = _eliminate(gram, size + np.arange(len(ridge)), np.diag(ridge))
        spectrum, axes = eigh(gram[:size, :size], kernel.precision)
        spectrum = spectrum.clip(1e-12)
        along = np.square(axes.T @ gram[:size, size:]) / spectrum[:, None]
        amplitudes = _VARIANCES / spectrum.sum()
        ratios = np.outer(amplitudes, spectrum)
        squares = gram.diagonal()[size:] + share * (stats.squares - stats.total)
        left = (squares - ratios / (1 + ratios) @ along).clip(1e-12 * squares)
        deviances = share * stats.dof * np.log(left / squares).sum(axis=1)
        deviances += len(squares) * np.log1p(ratios).sum(axis=1)
        best = int(deviances.argmin())
        weight = expit(-deviances[best] / 2 - self._settings.log_odds_against)
        draw = posterior.draw(posterior.typical)
        explained = float(((draw.coefficients * draw.stats.cross).sum(axis=0) / draw.noise).mean())
        variance = min(weight * _VARIANCES[best] / share, self._settings.largest_share * explained)
        return Misfit(float(weight * amplitudes[best]), float(variance), explained)

    def _judge(
        self,
        findings: list[CredibleSet],
        given: list[CredibleSet],
        step: int,
        with_any: bool = False,
    ) -> dict[CredibleSet, float]:
        """Each beside the terms on the findings `given`, and a process on them.

        `with_any` lets its terms use any finding, held or not, since two may act only together.
        """
        if not (given and findings):
            return {finding: finding.probability for finding in findings}
        posterior, kernel = self._posterior, self._kernel(given)
        partners = [*self._shares] if with_any else given
        tried = [self._terms_of(finding, partners) for finding in findings]
        others = (posterior.typical >= 0) & posterior.within(members_of(given))
        used = np.any(tried, axis=0)
        functions = [posterior.functions.only(others), posterior.functions.only(used)]
        gram, share = self._products(kernel, functions, step)
        size, ridge = len(kernel.precision), posterior.typical_ridge(others)
        gram = _eliminate(gram, size + np.arange(len(ridge)), np.diag(ridge))
        precision = kernel.precision / (self._settings.inflation * self.misfit.amplitude)
        plain, beside = gram[size:, size:], _eliminate(gram, np.arange(size), precision)
        # By its degrees of freedom, it fits a share of any function of the rows, related or not.
        products = gram[:size, :size]
        dof = np.trace(np.linalg.solve(products + precision, products))
        free, found = max(1 - dof / (share * self._model.units), 0.05), {}
        for finding, terms in zip(findings, tried, strict=True):
            own = np.repeat(terms[used], posterior.widths[used])
            own = np.append(own, [True] * len(posterior.noise))
            parts = plain[np.ix_(own, own)], beside[np.ix_(own, own)]
            found[finding] = self._probability(finding, terms, given, *parts, free, share)
        return found

    def _probability(
        self,
        finding: CredibleSet,
        terms: np.ndarray,
        given: list[CredibleSet],
        plain: np.ndarray,
        beside: np.ndarray,
        free: float,
        share: float,
    ) -> float:
        """From the products of `terms` and the outputs: without the process, and beside it.

        They are on that `share` of the rows. The process leaves `free` of an unrelated function.
        """
        settings, misfit, posterior = self._settings, self.misfit, self._posterior
        widths, noise = posterior.widths[terms], posterior.noise
        (before, whole), (after, unique) = (_chi_squares(g, widths, noise) for g in (plain, beside))
        # The process is approximate too, and leaves the more behind the more of a term it predicts.
        predicted, dof = (1 - unique / whole / free).clip(0, 1), widths * len(noise)
        related = (predicted / settings.related).clip(0, 1)
        marked = min(1, misfit.variance / (settings.marked * misfit.explained))
        after /= 1 + settings.leak * marked * predicted**2 * (1 - predicted) * before / np.sqrt(dof)
        after /= 1 + share * misfit.variance / settings.leftover_dof * related
        choices = max(self._prior.n_features - len(given), 1)
        log_prior = self._prior.log_shape_shares(posterior.terms[terms])
        log_prior += np.log((1 + len(given)) * len(finding.features) / choices)
        # A term pays for each further feature that it brings.
        is_new = ~np.isin(posterior.terms[terms, FEATURES], [-1, *members_of([finding, *given])])
        log_prior -= is_new.sum(axis=1) * np.log(choices)
        first, second = (
            (self._prior.log_bayes_factor(chi_square, dof) + log_prior).max(initial=-100.0)
            for chi_square in (before, after)
        )
        # The chains sum over terms, so their odds exceed those of the best one.
        gap = np.clip(logit(min(finding.probability, _CERTAIN)) - first, 0, settings.largest_gap)
        return min(finding.probability, float(expit(second + gap - settings.doubt * marked)))

    def _terms_of(self, finding: CredibleSet, partners: list[CredibleSet]) -> np.ndarray:
        """A mask of its likeliest terms that need no other feature than those of `partners`."""
        posterior = self._posterior
        simple = (posterior.widths <= 4) & posterior.within(finding.features[:1])
        odds = posterior.frequencies + 1e-3 * simple
        odds *= posterior.touching(finding.features) & posterior.within(
            members_of([finding, *partners])
        )
        best = np.argsort(-odds, kind="stable")[: self._settings.terms]
        return np.isin(np.arange(len(odds)), best[odds[best] > 0])

    def _kernel(self, findings: list[CredibleSet]) -> _Kernel:
        """A stronger finding gets a shorter length scale."""
        basis, settings = self._basis, self._settings
        findings = sorted(findings, key=lambda f: -self._shares[f])[: settings.inputs]
        leads = np.array([finding.features[0] for finding in findings])
        weights = np.array([self._shares[f] + 1e-9 for f in findings]) ** settings.relevance
        widths = basis.widths[0, leads]
        scales = np.repeat(np.sqrt(weights / weights.sum() / widths), widths).astype(np.float32)
        landmarks = scales[:, None] * basis.stack(leads, 1, self._landmarks)

        def at(rows: np.ndarray) -> np.ndarray:
            return _matern(landmarks, scales[:, None] * basis.stack(leads, 1, rows))

        exact = landmarks.astype(np.float64)
        return _Kernel(at, _matern(exact, exact) + _NUGGET * np.eye(len(self._landmarks)))

    def _products(
        self, kernel: _Kernel, functions: list[Functions], step: int
    ) -> tuple[np.ndarray, float]:
        def values(rows: np.ndarray) -> np.ndarray:
            return np.vstack([kernel.at(rows), *(each.at(rows) for each in functions)])

        return self._model.products(self._basis, values, step)


def _matern(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of the columns of two (inputs, any) arrays."""
    distances = np.square(left).sum(axis=0)[:, None] - 2 * left.T @ right
    distances += np.square(right).sum(axis=0)
    np.sqrt(distances.clip(0, out=distances), out=distances)
    return np.asarray((1 + distances) * np.exp(-distances))


def _eliminate(gram: np.ndarray, places: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The products of the other functions, once those at `places` are integrated out."""
    rest = np.setdiff1d(np.arange(len(gram)), places)
    cross = gram[np.ix_(places, rest)]
    own = gram[np.ix_(places, places)] + precision
    return np.asarray(gram[np.ix_(rest, rest)] - cross.T @ np.linalg.solve(own, cross))


def _chi_squares(
    gram: np.ndarray, widths: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each term's score statistic and sum of squares, from the products of terms and outputs."""
    statistics, squares = np.empty((2, len(widths)))
    for i, (end, width) in enumerate(zip(widths.cumsum(), widths, strict=True)):
        own = slice(end - width, end)
        squares[i] = max(np.trace(gram[own, own]), 1e-9)
        scores = gram[own, -len(noise) :] / np.sqrt(noise)
        information = gram[own, own] + 1e-4 * squares[i] / width * np.eye(width)
        statistics[i] = (scores * np.linalg.solve(information, scores)).sum()
    return statistics, squares
