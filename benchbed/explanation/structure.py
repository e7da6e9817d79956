"""Which terms the regression holds: the curves, steps and interactions that the rows support."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, combinations
from math import comb
from typing import NamedTuple

import numpy as np

from benchbed.explanation.dependence import likeliest_period
from benchbed.explanation.fitting import SMOOTH, Regression, Test, fit, inverse_of
from benchbed.explanation.frailty import group_scale
from benchbed.explanation.outcome import Outcome
from benchbed.explanation.terms import Basis, Term
from benchbed.results.explanation import Scope

#: The p-values below which a term is added. Those of a step and a season allow for a search. That
#: of an interaction is shared by all that are tried, unless the method found it.
_BEND_LEVEL, _STEP_LEVEL, _SEASON_LEVEL = 0.05, 2e-5, 1e-4
#: A step must beat a bend by this chi-square, which the search for its place is worth.
_STEP_COST = 12
_INTERACTION_LEVEL, _MODIFIER_LEVEL = 0.01, 0.05
#: By the number of features in an interaction: among how many leading findings all are tried.
_TRIED_AMONG = {2: 12, 3: 6, 4: 5}
_ROUNDS = 8
#: No term is added past this many coefficients, or past one unpenalised one for so many cases.
_MAX_COEFFICIENTS, _CASES_PER_COEFFICIENT = 400, 4
#: Two columns that correlate more are near copies.
_NEAR_COPY = 0.98
#: A step has at least this many rows on each side.
_STEP_ROWS = 10


class Structure(NamedTuple):
    regression: Regression
    #: The features for which a line was shown not to do. Every covariate has its spline anyway.
    curved: set[int]
    #: Findings left out for a near copy, to which they were not shown to add, with that copy.
    copies: dict[int, int]
    #: See `group_scale`.
    scale: float


def lines(basis: Basis, features: Sequence[int]) -> list[Term]:
    """With groups, each has a line within them and one between them, as far as the groups go."""
    if basis.groups is None:
        return [Term("line", (j,)) for j in features]
    widths = {j: basis.columns(Term("line", (j,))).shape[1] for j in features}
    taken = sum(widths[j] for j in features if not basis.varies_within(j))
    # The means may use up all the groups, unless a column has only those to be estimated from.
    spare = basis.n_groups / 2 - taken if taken else np.inf
    scopes: dict[int, list[Scope]] = {}
    for j in sorted(features, key=lambda j: -basis.between_share(j)):
        if not basis.varies_within(j):
            scopes[j] = ["between"]
        elif not basis.varies_between(j):
            scopes[j] = ["within"]
        elif widths[j] <= spare:
            scopes[j], spare = ["within", "between"], spare - widths[j]
    return [Term("line", (j,), scope=s) for j in features for s in scopes.get(j, ["overall"])]


def with_bends(basis: Basis, terms: Sequence[Term], features: Collection[int]) -> list[Term]:
    """`terms`, and a spline beside each line of `features` that can bend."""
    bends = [
        t._replace(kind="bend") for t in terms if t.kind == "line" and t.features[0] in features
    ]
    return list(dict.fromkeys([*terms, *(term for term in bends if basis.columns(term).size)]))


def covariates_alone(basis: Basis, outcome: Outcome) -> Regression:
    covariates = basis.data.design.covariates
    return fit(basis, outcome, with_bends(basis, lines(basis, covariates), covariates))


def find_structure(
    start: Regression, findings: Sequence[int], interactions: Sequence[Sequence[int]] = ()
) -> Structure:
    """`findings` come most important first, and the method found `interactions` among them."""
    basis, covariates = start.basis, list(start.basis.data.design.covariates)
    terms = with_bends(basis, lines(basis, [*covariates, *findings]), covariates)
    regression, copies = _without_copies(start.refit(terms))
    levels = _interaction_levels([j for j in findings if j not in copies], covariates, interactions)
    for number in range(_ROUNDS):
        tests = dict([*_single_tests(regression), *_time_tests(regression)])
        held = {term.features for term in regression.terms}
        for features in [each for each in levels if each not in held and not copies.keys() & each]:
            term, test = _interaction_test(regression, features)
            if test.p_value < levels[features]:
                tests[term] = test._replace(gain=test.gain - _STEP_COST / 2)
            elif number and test.p_value > 0.2:  # It is hopeless, and trying again is expensive.
                del levels[features]
        if not (added := _best(regression, tests)):
            break
        scoped = (regression.scoped(t) if len(t.features) == 1 else [t] for t in added)
        regression = regression.refit(list(dict.fromkeys(chain(regression.terms, *scoped))))
    regression = _with_steps_placed(regression)
    kept = [term for term in regression.terms if _is_needed(regression, term)]
    curved = {term.features[0] for term in kept if term.kind in ("bend", "step")}
    terms = with_bends(basis, kept, covariates)
    regression = regression if set(terms) == set(regression.terms) else regression.refit(terms)
    return Structure(regression, curved, copies, group_scale(regression))


def _without_copies(regression: Regression) -> tuple[Regression, dict[int, int]]:
    """With both of two near copies held, neither has an effect that means anything."""
    basis, left_out = regression.basis, list[int]()
    features = [j for j in regression.features if len(basis.coding(j).contrasts) == 1]
    if len(features) < 2:
        return regression, {}
    columns = np.column_stack([basis.columns(Term("line", (j,)))[:, 0] for j in features])
    columns /= np.linalg.norm(columns, axis=0) + 1e-300
    likeness = np.abs(columns.T @ columns) - np.eye(len(features))
    while True:
        doubts = {
            k: regression.wald_test(regression.lines(j)).p_value + 1e-6 * k
            for k, j in enumerate(features)
            if k not in left_out and likeness[k].max() > _NEAR_COPY and not basis.data.adjusted[j]
        }
        if not doubts or doubts[worst := max(doubts, key=doubts.__getitem__)] < 0.05:
            return regression, {features[k]: features[likeness[k].argmax()] for k in left_out}
        left_out.append(worst)
        likeness[:, worst] = 0
        terms = [term for term in regression.terms if features[worst] not in term.features]
        regression = regression.refit(terms, retune=False)


def _interaction_levels(
    findings: Sequence[int], covariates: Sequence[int], given: Sequence[Sequence[int]]
) -> dict[tuple[int, ...], float]:
    """The interactions to try, each with the p-value that it needs."""
    levels = {}
    for size, among in _TRIED_AMONG.items():
        for each in combinations(sorted(findings[:among]), size):
            levels[each] = _INTERACTION_LEVEL / comb(len(findings[:among]), size) / (size - 1) ** 2
    leading, some = findings[: _TRIED_AMONG[2]], covariates[: _TRIED_AMONG[2]]
    modified = [tuple(sorted((a, b))) for a in some for b in leading]
    levels |= dict.fromkeys(modified, _MODIFIER_LEVEL / max(len(modified), 1))
    among_covariates = list(combinations(sorted(some), 2))
    levels |= dict.fromkeys(among_covariates, _INTERACTION_LEVEL / max(len(among_covariates), 1))
    for found in given:
        for size in range(2, min(len(found), 5) + 1):
            levels |= dict.fromkeys(combinations(sorted(found), size), 0.05)
    return levels


def _interaction_test(regression: Regression, features: tuple[int, ...]) -> tuple[Term, Test]:
    """The product of the lines, or of the curves where that does clearly better."""
    product, surface = Term("product", features), Term("surface", features)
    columns = regression.basis.columns(product)
    if columns.shape[1] > _MAX_COEFFICIENTS / 4:
        return product, Test(1.0, 0.0)
    plain = regression.score_test(columns)
    if len(features) <= 3 and (wider := regression.basis.columns(surface)).size > columns.size:
        curved = regression.score_test(wider)
        if curved.gain > plain.gain + 4:
            return surface, curved
    return product, plain


def bend_test(regression: Regression, feature: int) -> Test:
    """The better of a test of the two smoothest bends and one of all."""
    scopes = [regression.basis.columns(t) for t in regression.scoped(Term("bend", (feature,)))]
    tests = [regression.score_test(c) for each in scopes for c in (each[:, :2], each) if c.size]
    best = max(tests, key=lambda test: test.gain, default=Test(1.0, 0.0))
    return best._replace(p_value=min(0.75 * len(tests) * best.p_value, 1) if tests else 1.0)


def _single_tests(regression: Regression) -> Iterator[tuple[Term, Test]]:
    for j in regression.features:
        if regression.basis.coding(j).is_discrete:
            continue
        held, passed = {term[:3] for term in regression.terms}, []
        bend = Term("bend", (j,))
        if bend[:3] not in held and (test := bend_test(regression, j)).p_value < _BEND_LEVEL:
            passed.append((bend, test))
        if (step := _likeliest_step(regression, j)) and step[:3] not in held:
            test = regression.score_test(regression.basis.columns(regression.scoped(step)[0]))
            if test.p_value < _STEP_LEVEL:
                passed.append((step, test._replace(gain=test.gain - _STEP_COST)))
        yield from sorted(passed, key=lambda each: -each[1].gain)[:1]


def _time_tests(regression: Regression) -> Iterator[tuple[Term, Test]]:
    """A trend and a season are held as confounders, unless a feature is the time itself."""
    basis, kinds = regression.basis, {term.kind for term in regression.terms}
    if (order := basis.data.design.order) is None or not np.ptp(order):
        return
    levels = {}
    if "trend" not in kinds and not any(
        abs(np.corrcoef(order, basis.columns(Term("line", (j,)))[:, 0])[0, 1]) > _NEAR_COPY
        for j in regression.features
        if not basis.coding(j).is_discrete
    ):
        levels[Term("trend", ())] = _BEND_LEVEL
    if "season" not in kinds and (period := likeliest_period(order, regression.working[0])):
        levels[Term("season", (), period)] = _SEASON_LEVEL
    for term, level in levels.items():
        if (test := regression.score_test(basis.columns(term))).p_value < level:
            yield term, test


def _likeliest_step(regression: Regression, feature: int) -> Term | None:
    """Where the residuals' score for a step is largest, beyond the feature's own terms."""
    column = regression.basis.data.column(feature)
    order = np.argsort(column, kind="stable")[: np.sum(~np.isnan(column))]
    places = np.flatnonzero(column[order][1:] > column[order][:-1])
    if len(places) < 5:
        return None
    places = places[(places >= _STEP_ROWS - 1) & (places < len(order) - _STEP_ROWS)]
    spans = [span for term, span in regression.spans.items() if term.features == (feature,)]
    own, ridge = regression.X[:, np.r_[0, *spans]], regression.ridge[np.r_[0, *spans]]
    residuals, precisions = regression.working[0], regression.working[1].mean(axis=0)
    solver = inverse_of((own.T * precisions) @ own + np.diag(ridge))
    sums = np.cumsum((precisions[:, None] * own)[order], axis=0)[places]
    variances = sums[:, 0] - np.sum(sums @ solver * sums, axis=1)
    scores = np.sum(np.cumsum(residuals[:, order], axis=1)[:, places] ** 2, axis=0)
    if not len(places):
        return None
    best = places[np.argmax(scores / np.maximum(variances, 1e-6 * precisions.sum()))]
    return Term("step", (feature,), float(column[order[best]]))


def _with_steps_placed(regression: Regression) -> Regression:
    """Each step was placed while other terms were missing, so its place is sought again."""
    for old in dict.fromkeys(Term(*term[:3]) for term in regression.terms if term.kind == "step"):
        without = regression.refit([t for t in regression.terms if t[:3] != old[:3]], retune=False)
        if (new := _likeliest_step(without, old.features[0])) and new != old:
            moved = without.refit(
                list(dict.fromkeys([*without.terms, *without.scoped(new)])), False
            )
            if moved.glm.log_likelihood > regression.glm.log_likelihood:
                regression = moved
    return regression


def _best(regression: Regression, tests: dict[Term, Test]) -> list[Term]:
    """The strongest terms that share no feature, as far as the cases allow.

    A weak one waits for a later round, since it may only stand in for a strong one.
    """
    added, taken = list[Term](), set[int]()
    width = regression.X.shape[1]
    free = sum(s.stop - s.start for term, s in regression.spans.items() if term.kind not in SMOOTH)
    for term in sorted(tests, key=lambda term: -tests[term].gain):
        if taken & set(term.features):
            continue
        if term.kind not in SMOOTH and added and tests[term].gain < tests[added[0]].gain / 4:
            continue
        more = regression.basis.columns(term).shape[1]
        cost = 0 if term.kind in SMOOTH else more
        if (width + more) * regression.n_outputs <= _MAX_COEFFICIENTS and (
            _CASES_PER_COEFFICIENT * (free + cost) <= regression.basis.cases
        ):
            added.append(term)
            taken |= set(term.features)
            width, free = width + more, free + cost
    return added


def _is_needed(regression: Regression, term: Term) -> bool:
    """A later term may have made an earlier one needless. A covariate's bend was never tested."""
    if term.kind == "line":
        return True
    if term.kind in SMOOTH:
        is_given = any(regression.basis.data.adjusted[j] for j in term.features)
        return (
            regression.wald_test([term]).p_value < 0.05 if is_given else regression.dof(term) > 0.8
        )
    return regression.wald_test([term]).p_value < 0.05


def select_forward(start: Regression, candidates: Sequence[int], n_features: int) -> list[int]:
    """For a method that selects nothing: those that add, alone or in a pair, beyond doubt."""
    basis, regression, chosen = start.basis, start, list[int]()

    def own(j: int) -> list[Term]:
        return with_bends(basis, lines(basis, [j]), [j])

    def functions(j: int) -> np.ndarray:
        bends = basis.columns(Term("bend", (j,)))[:, :2]
        return np.hstack([basis.columns(Term("line", (j,))), bends])

    while _CASES_PER_COEFFICIENT * len(chosen) < basis.cases:
        tests = {j: regression.score_test(functions(j)) for j in candidates if j not in chosen}
        passed = [j for j, test in tests.items() if test.p_value < 0.05 / n_features]
        if passed:
            new, extra = [max(passed, key=lambda j: tests[j].gain)], []
        elif (pair := _best_pair(regression, candidates, 0.02 / n_features**2)) is not None:
            new, extra = [j for j in pair if j not in chosen], [Term("product", pair)]
        else:
            break
        chosen += new
        regression = regression.refit(
            [*regression.terms, *(t for j in new for t in own(j)), *extra]
        )
    involving = {j: [term for term in regression.terms if j in term.features] for j in chosen}
    return [j for j in chosen if regression.wald_test(involving[j]).p_value < 0.2]


def _best_pair(
    regression: Regression, candidates: Sequence[int], level: float
) -> tuple[int, ...] | None:
    features = [j for j in sorted(candidates) if regression.basis.coding(j).contrasts]
    firsts = np.array([regression.basis.columns(Term("line", (j,)))[:, 0] for j in features]).T
    p_values = {
        (a, b): p
        for k, a in enumerate(features[:-1])
        for b, p in zip(
            features[k + 1 :], regression.p_values(firsts[:, k + 1 :] * firsts[:, [k]]), strict=True
        )
        if p < level and Term("product", (a, b)) not in regression.spans
    }
    return min(p_values, key=p_values.__getitem__, default=None)
