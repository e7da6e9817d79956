"""All that one regression says of a method's selection."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from benchbed import progress
from benchbed.data.encoded import Encoded
from benchbed.errors import UserError
from benchbed.explanation import others
from benchbed.explanation.coding import Levels
from benchbed.explanation.effects import Description, Effects, leading
from benchbed.explanation.fitting import Regression, fit
from benchbed.explanation.importance import Importances, importances
from benchbed.explanation.margins import Margins
from benchbed.explanation.outcome import Outcome
from benchbed.explanation.structure import (
    Structure,
    covariates_alone,
    find_structure,
    select_forward,
)
from benchbed.explanation.terms import Basis
from benchbed.model_selection import inner_folds
from benchbed.record import Record
from benchbed.results.explanation import Direction, Effect, Explanation, Finding, RegressionInfo
from benchbed.seeds import best_first

#: In a longer table, terms, importances and other columns are judged on a sample of this many rows.
_SAMPLE_ROWS = 20_000
#: The effects of findings and covariates use all rows, up to this many rows times coefficients.
_MAX_CELLS = 2e7
#: Of a method that selects nothing, this many columns are tried.
_MAX_EXAMINED = 60
#: So many other columns get an estimate, and so many members of sets.
_MAX_OTHERS, _MAX_MEMBERS = 50, 200
_MAX_PAIRS = 4
#: From this many rows, a regression is nearly as good on two thirds of them.
_FOLDS, _LONG, _FOLDS_IF_LONG = 5, 3000, 3
#: A negligible effect: this many standard deviations of a number (Cohen's small), or this ratio.
_NEGLIGIBLE_DIFFERENCE, _NEGLIGIBLE_RATIO = 0.2, 1.25


class Claim(NamedTuple):
    """That at least one of the features matters. The first is the lead."""

    features: Sequence[int]
    probability: float | None = None


@dataclass(frozen=True, eq=False)
class Describer:
    data: Encoded
    target: str
    seed: int

    @cached_property
    def baseline(self) -> Regression:
        """On the covariates alone, in the sample."""
        sample = self._sample(_SAMPLE_ROWS)
        return covariates_alone(Basis(sample), Outcome.of(sample, self.target))

    def claims(self, record: Record) -> list[Claim]:
        """Each selected feature, with the set that it leads, the method's best first."""
        scores = -self._alone if record.scores is None else np.array(record.scores)
        ranked = [j for j in best_first(scores, record.seed).tolist() if j not in record.adjusted]
        if record.selected is None:
            chosen = select_forward(self.baseline, ranked[:_MAX_EXAMINED], len(ranked))
            return [Claim([j]) for j in chosen]
        sets, selected = record.sets or [], set(record.selected)
        chances: Sequence[float | None] = record.set_probabilities or [None] * len(sets)
        # Whatever else the model reads is a finding of its own, so that its effect is shown.
        led = {
            each[0]: Claim([each[0], *(j for j in each[1:] if j not in selected)], chance)
            for each, chance in zip(sets, chances, strict=True)
        }
        return [led.get(j, Claim([j])) for j in ranked if j in selected]

    def describe(
        self, claims: Sequence[Claim], interactions: Sequence[Sequence[int]] = ()
    ) -> tuple[Explanation, Regression]:
        """With the regression, as it was fitted on the sample."""
        names, leads = self.data.schema.features, [claim.features[0] for claim in claims]
        interactions = [each for each in interactions if set(each) <= set(leads)]
        structure = find_structure(self.baseline, leads, interactions)
        whole = Effects(
            Margins(self._on_all_rows(structure.regression), structure.scale), structure.curved
        )
        described = {j: whole.describe(j, "covariate") for j in self.data.design.covariates}
        progress.report(1, 3)
        held = [j for j in leads if j not in structure.copies]
        measured = self._importances(structure.regression, held)
        progress.report(2, 3)
        lost = measured.lost | dict.fromkeys(structure.copies, (0.0, 0.0, 0.0)) if measured else {}
        claims = sorted(claims, key=lambda claim: -lost.get(claim.features[0], [0])[0])
        findings, n_members = [], 0
        for (lead, *members), probability in claims:
            place = structure.copies.get(lead, lead)
            described[lead] = (
                whole.describe(lead, "finding") if lead in held else _swap(structure, lead, place)
            )
            some = members[: max(_MAX_MEMBERS - n_members, 1)]
            described |= {j: _swap(structure, j, place)._replace(curve=None) for j in some}
            n_members += len(some)
            importance, low, high = lost.get(lead, (None, None, None))
            findings.append(
                Finding(
                    [names[j] for j in (lead, *members)],
                    probability,
                    importance,
                    low,
                    high,
                    direction=described[lead].direction,
                    member_directions=[described[j].direction for j in some],
                    direction_alone=self._direction_alone(lead),
                )
            )
        outcome = whole.outcome
        explanation = Explanation(
            findings,
            outcome.names,
            outcome.in_user_units(whole.margins.overall).tolist(),
            explained=measured and measured.explained,
            regression=self._info(whole.regression, described),
            effects=[effect for each in described.values() for effect in each.effects],
            curves={names[j]: each.curve for j, each in described.items() if each.curve},
            detectable_correlation=others.detectable_correlation(self.data),
        )
        explanation = self._with_interactions(explanation, whole, described, interactions)
        told = {*self.data.design.covariates, *(j for claim in claims for j in claim.features)}
        return self._with_others(explanation, structure, told), structure.regression

    def _sample(self, count: int) -> Encoded:
        """A larger one holds a smaller one."""
        if len(self.data.y) <= count:
            return self.data
        rows = np.random.default_rng(self.seed).permutation(len(self.data.y))[:count]
        return self.data.rows(np.sort(rows))

    def _on_all_rows(self, regression: Regression) -> Regression:
        count = int(_MAX_CELLS / regression.glm.coefficients.size)
        if min(count, len(self.data.y)) <= len(regression.X):
            return regression
        data = self._sample(count)
        basis = Basis(data, regression.basis.codings)
        return fit(basis, Outcome.of(data, self.target), regression.terms, regression)

    @cached_property
    def _alone(self) -> np.ndarray:
        """Each feature's p-value beside the covariates alone."""
        return others.p_values(self.baseline)

    def _importances(self, regression: Regression, features: list[int]) -> Importances | None:
        data = regression.basis.data
        with suppress(UserError):  # Too few groups or times for folds.
            count = _FOLDS if len(data.y) < _LONG else _FOLDS_IF_LONG
            if features and (folds := inner_folds(data.y, data.design, count, self.seed)):
                return importances(regression, features, folds)
        return None

    def _direction_alone(self, feature: int) -> Direction:
        baseline = self.baseline
        if baseline.n_outputs > 1 or isinstance(baseline.basis.coding(feature), Levels):
            return ""
        ranks = rankdata(baseline.basis.data.column(feature), nan_policy="omit")
        ranks = np.nan_to_num(ranks / np.nanmax(ranks, initial=1) - 0.5)
        if baseline.p_values(ranks[:, None])[0] > 0.05:
            return ""
        return "up" if baseline.working[0][0] @ ranks > 0 else "down"

    def _info(self, regression: Regression, described: dict[int, Description]) -> RegressionInfo:
        outcome, negligible = regression.outcome, _NEGLIGIBLE_RATIO
        if outcome.task.measure == "difference":
            spread = float(np.sqrt(np.cov(outcome.y, aweights=regression.weights, ddof=0)))
            negligible = _NEGLIGIBLE_DIFFERENCE * spread * outcome.unit
        return RegressionInfo(
            len(regression.X),
            int(np.sum(regression.trust < 0.5)),
            any(term.kind == "line" for term in regression.variances),
            negligible,
            [self.data.schema.features[j] for j, each in described.items() if each.is_narrowed],
        )

    def _with_interactions(
        self,
        explanation: Explanation,
        whole: Effects,
        described: dict[int, Description],
        given: Sequence[Sequence[int]],
    ) -> Explanation:
        """Those of the regression, strongest first, and then any others that the method found."""
        regression, names, is_covariate = whole.regression, whole.names, self.data.adjusted
        terms = [term for term in regression.terms if len(term.features) > 1]
        terms.sort(key=lambda term: -regression.wald_test([term]).gain)
        found = [term.features for term in terms]
        found += [tuple(each) for each in given if not any(set(each) <= set(f) for f in found)]

        def as_focal(j: int) -> tuple[bool, bool]:
            """A covariate with levels may be a treatment. Of findings, levels make subgroups."""
            return is_covariate[j], whole.basis.coding(j).is_discrete == is_covariate[j]

        pairs = [sorted(t.features, key=as_focal)[::-1] for t in terms if len(t.features) == 2]
        subgroups: list[Effect] = []
        for focal, modifier in pairs:
            subgroups += whole.subgroups(focal, modifier, leading(described[focal].effects))
        # A chart draws a line for each value of the second, so that is the one with few.
        drawn = [sorted(pair, key=lambda j: whole.basis.coding(j).is_discrete) for pair in pairs]
        return replace(
            explanation,
            interactions=[[names[j] for j in each] for each in found],
            pairs=[whole.pair(*pair) for pair in drawn[:_MAX_PAIRS]],
            subgroups=subgroups,
        )

    def _with_others(
        self, explanation: Explanation, structure: Structure, told: set[int]
    ) -> Explanation:
        assert explanation.regression is not None
        names, beyond = self.data.schema.features, others.p_values(structure.regression)
        rest = [j for j in np.argsort(beyond, kind="stable").tolist() if j not in told]
        effects = {j: others.beside(structure, j) for j in rest[:_MAX_OTHERS]}
        adds, alone = (others.discoveries(each[rest]) for each in (beyond, self._alone))
        negligible = explanation.regression.negligible
        related = sorted(np.compress(alone, rest).tolist(), key=self._alone.__getitem__)
        return replace(
            explanation,
            effects=[*explanation.effects, *(e for each in effects.values() for e in each)],
            others={
                names[j]: others.relation(effects.get(j, ()), bool(found), negligible)
                for j, found in zip(rest, adds, strict=True)
            },
            related_alone=[names[j] for j in related],
        )


def _swap(structure: Structure, feature: int, lead: int) -> Description:
    swapped = others.in_place_of(structure, feature, lead)
    found = swapped.describe(feature, "finding")
    effects = [replace(each, instead_of=swapped.names[lead]) for each in found.effects]
    return found._replace(effects=effects)
