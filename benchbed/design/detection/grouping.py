"""Groups of rows that share their errors: by an identifier, by a column, or by their likeness."""

from collections.abc import Collection, Iterator, Mapping
from operator import itemgetter

import numpy as np
import pandas as pd

from benchbed.design.detection import likeness
from benchbed.design.detection.regression import ErrorModel, Exchangeable, Independent
from benchbed.design.detection.table import FEWEST, ROWS, Source, Table, dense, strongest

#: No group may hold more than this share of the rows.
LARGEST_SHARE = 0.25
#: The intraclass correlations at which a feature is alike within groups, and marks them.
_ALIKE, _MARKED = 0.3, 0.7
#: The errors of a cluster must correlate this much.
_CLEARLY_SHARED = 0.2
#: The evidence that runs need, where the features are only loosely alike within them.
_LOOSE_RUNS = 20
#: A longer table is not clustered.
MOST_CLUSTERED = 50_000
_MOST_TESTED, _FOLDS, _STANDARD_ERRORS = 5, 5, 1.5


def by_identifier(table: Table, identifiers: Mapping[str, np.ndarray]) -> Source | None:
    """Rows may share their features and not their errors. A split must still keep them whole."""
    sources = [
        _tested(table, Source("identifier", codes, name))
        for name, codes in identifiers.items()
        if _can_group(table, codes, fewest=5)
    ]
    if best := strongest(sources):
        # The rows of a site stay dependent when only those of each patient are kept whole.
        coarser = (each for each in sources if each.is_shown and _holds(table, each, best))
        return min(coarser, key=lambda each: each.values.max(), default=best)
    return next((each for each in sources if _alike(table, each.values).max() > _MARKED), None)


def by_column(
    table: Table, may_group: bool, covariates: Collection[int]
) -> tuple[Source | None, list[Source]]:
    """The column whose values mark groups, and the labels whose levels matter as a feature.

    Labels are groups if the other features are alike within them on average. A number cannot
    take a level for each value, so it is enough that one other feature is. The table absorbs the
    effects of the levels that are a feature.
    """
    screened, groupings, levels = _screened(table), list[Source](), list[Source]()
    for j, is_unit in [each for each in screened if table.is_label[each[0]]][:_MOST_TESTED]:
        if (source := _tested(table, Source("column", _codes_of(table.X[:, j]), j))).is_shown:
            is_grouping = (
                may_group and is_unit and j not in covariates and _can_group(table, source.values)
            )
            (groupings if is_grouping else levels).append(source)
    levels.sort(key=lambda each: -each.evidence.gain)
    if not groupings:
        table.absorbed = [each.values for each in levels[:2]]
    for j in [j for j, _ in screened if may_group and not table.is_label[j]][:_MOST_TESTED]:
        # Numbers that seldom tie do so by chance.
        codes = _codes_of(table.X[:, j])
        if codes.max() < 0.55 * len(table.rows) and _can_group(table, codes):
            source = _tested(table, Source("column", codes, j))
            groupings += [source] if source.is_shown and _is_rough(table, source) else []
    return strongest(groupings), levels


def spans_groups(table: Table, label: Source, groups: np.ndarray) -> bool:
    """Whether most rows' levels are known from other groups."""
    rows = table.sample(10 * ROWS)
    counts = pd.Series(groups[rows]).groupby(label.values[rows]).transform("nunique")
    return bool(np.mean(counts > 1) > 0.5)


def _screened(table: Table) -> list[tuple[int, bool]]:
    """Columns whose values repeat, the likeliest first, and whether other features follow each."""
    rows = table.sample(min(10 * ROWS, 1_000_000 // len(table.owners)))
    others = np.arange(len(table.owners))[:: len(table.owners) // min(30, 200_000 // len(rows)) + 1]
    values, found = None, []
    for j in table.used.tolist():
        sizes = np.bincount(codes := _codes_of(table.X[rows, j]))
        repeats = np.sum(sizes[sizes > 1]) / len(rows)
        if np.sum(sizes > 1) < FEWEST or repeats < 0.6 * len(rows) / len(table.rows):
            continue
        if values is None:
            values = np.column_stack([table.columns(rows, others), table.targets(rows)])
        alike = likeness.intraclass_correlations(values, codes)
        features, target = (
            alike[: len(others)][table.owners[others] != j],
            alike[len(others) :].max(),
        )
        if table.is_label[j]:
            if len(features) and features.mean() > _ALIKE:
                # Labels that split the classes would hold every predictor of the class alike.
                beyond = table.beyond_target(rows, others[table.owners[others] != j])
                features = np.minimum(features, likeness.intraclass_correlations(beyond, codes))
            found.append((1 + target, j, len(features) > 0 and features.mean() > _ALIKE))
        elif features.max(initial=0) > _ALIKE:
            found.append((features.mean() * (target + 0.1), j, True))
    return [(j, bool(is_unit)) for _, j, is_unit in sorted(found, reverse=True)]


def by_likeness(table: Table) -> Source | None:
    """Runs of rows, or else clusters."""
    sources = [Source("runs", codes[table.originals]) for codes in _runs(table)]
    sources = [each for each in sources if _can_group(table, each.values, 2 * FEWEST)]
    sources = [_tested(table, each) for each in sources if _alike(table, each.values).max() > 0.25]
    sources = [each for each in sources if each.is_marked or _holds_beyond_steps(table, each)]
    if len(table.rows) <= MOST_CLUSTERED:
        # The indicators of a label would make clusters of their own.
        numbers = np.flatnonzero(~table.is_label[table.owners])
        codes = likeness.clusters(table.columns(table.rows, numbers)) if len(numbers) > 1 else None
        if codes is not None and _can_group(table, codes := codes[table.originals]):
            source = _tested(table, Source("likeness", codes))
            # Rows that are alike also share what a sparse fit misses of the features' effects.
            is_clear = source.is_shown and source.evidence.correlation >= _CLEARLY_SHARED
            sources += [source] if is_clear and _is_rough(table, source) else []
    best = strongest(sources)
    return None if best is None or _is_better_ignored(table, best) else best


def _holds_beyond_steps(table: Table, source: Source) -> bool:
    if source.evidence.gain <= _LOOSE_RUNS:
        return False
    rows = table.whole_groups(source.values)
    evidence = table.beyond_blocks(rows).evidence(Exchangeable(dense(source.values[rows])))
    return source._replace(evidence=evidence).is_shown


def _is_better_ignored(table: Table, source: Source) -> bool:
    """Whether a fit that takes the rows for independent predicts new groups clearly better.

    Then the further terms that it finds are real, and the groups share an effect of the features.
    """
    rows = table.whole_groups(source.values)
    regression, codes = table.regression(rows), dense(source.values[rows])
    output = regression.output(Exchangeable(codes))
    target = regression.targets[:, [output]]
    folds = np.random.default_rng(0).permutation(codes.max() + 1)[codes] % _FOLDS
    predicted = np.empty((len(rows), 2))
    for train in (folds != fold for fold in range(_FOLDS)):
        some = regression.given(itemgetter(train))
        models: list[ErrorModel] = [Exchangeable(dense(codes[train])), Independent()]
        for k, model in enumerate(models):
            predicted[~train, k] = some.fit(model, output).fitted[~train]
    errors = regression.filtered(target - predicted.clip(target.min(), target.max()))
    gains = np.bincount(codes, errors**2 @ [1, -1])
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)))


def _runs(table: Table) -> Iterator[np.ndarray]:
    """Of one length, and of any."""
    head = table.rows[: 2 * ROWS]
    correlations = likeness.lag_correlations(table.beyond_target(head))
    lasting = np.flatnonzero(correlations > max(0.15, 3.5 / np.sqrt(len(head))))
    if len(lasting) < 2 or table.is_sorted(table.rows):
        return
    columns, correlations = table.columns(head, lasting), correlations[lasting]
    yield np.arange(len(table.rows)) // likeness.even_run_length(columns)
    for _ in range(2):
        codes = likeness.runs(columns, correlations)
        squares = np.sum(Exchangeable(codes).demeaned(columns) ** 2, axis=0)
        correlations = 1 - squares / max(len(head) - codes.max() - 1, 1)
    if len(head) == len(table.rows):
        yield codes
    elif likeness.intraclass_correlations(columns, codes).max() > _ALIKE:
        best = np.argsort(-correlations)[: max(4, 4_000_000 // len(table.rows))]
        yield likeness.runs(table.columns(table.rows, lasting[best]), correlations[best])


def are_separate(table: Table, source: Source) -> bool:
    """Whether the groups lie one after another as units, and are not stretches of one series.

    Then features jump where a group ends, and a group's errors say little about the next one's.
    """
    rows = table.rows[:ROWS]
    codes = pd.factorize(source.values[rows])[0]
    ends, steps = np.diff(codes) != 0, np.diff(table.columns(rows), axis=0) ** 2
    if not 0 < ends.mean() < 0.7 or not (steps[ends].mean(0) > 20 * steps[~ends].mean(0)).any():
        return False
    model, regression = Exchangeable(codes), table.regression(rows, source)
    means = model.means(regression.fit(model, regression.output(model)).residuals[:, None])
    return bool(likeness.lag_correlations(means - means.mean())[0] < 0.5)


def _tested(table: Table, source: Source) -> Source:
    rows = table.whole_groups(source.values)
    model = Exchangeable(dense(source.values[rows]))
    regression = table.regression(rows, source)
    # Only a column's values have an order that features could follow smoothly.
    places = np.random.default_rng(0).permutation(len(model.sizes))
    codes = model.codes if source.basis in ("column", "runs") else places[model.codes]
    alike = likeness.intraclass_correlations(regression.columns, codes)
    is_marked = np.sum(alike > _MARKED) >= max(3, len(alike) / 4)
    return source._replace(evidence=regression.evidence(model), is_marked=bool(is_marked))


def _is_rough(table: Table, source: Source) -> bool:
    """Whether a group's errors are its own. Neighbours share a curve that the fit missed."""
    rows = table.whole_groups(source.values)
    regression, model = table.regression(rows), Exchangeable(dense(source.values[rows]))
    places = regression.columns if source.name is None else source.values[rows, None].astype(float)
    fit = regression.fit(model, regression.output(model))
    means = model.means(fit.residuals[:, None] - fit.residuals.mean())[:, 0]
    shared = np.mean(means * means[likeness.nearest(model.means(places))]) / fit.residuals.var()
    return bool(shared < max(0.4, 2.5 / np.sqrt(len(means))) * fit.errors.correlation)


def _holds(table: Table, outer: Source, inner: Source) -> bool:
    """Whether each group of `inner` lies in one of `outer`, and is like the others there."""
    rows = table.whole_groups(outer.values)
    if (
        outer is inner
        or pd.Series(outer.values[rows]).groupby(inner.values[rows]).nunique().max() > 1
    ):
        return False
    rows = rows[np.unique(inner.values[rows], return_index=True)[1]]
    evidence = table.regression(rows).evidence(Exchangeable(dense(outer.values[rows])))
    return outer._replace(evidence=evidence).is_shown


def _can_group(table: Table, codes: np.ndarray, fewest: int = FEWEST) -> bool:
    """Enough groups repeat, none is huge, and they are not the classes in another form."""
    sizes = np.bincount(codes[table.rows])
    if np.sum(sizes > 1) < fewest or sizes.max() > LARGEST_SHARE * len(table.rows):
        return False
    if not table.is_discrete:
        return True
    rows = table.sample(10 * ROWS)
    by_value = pd.Series(codes[rows]).groupby(table.outcome[rows, 0])
    return bool(
        np.mean(by_value.transform("nunique") >= np.minimum(by_value.transform("size") / 4, 4))
        > 0.8
    )


def _alike(table: Table, codes: np.ndarray) -> np.ndarray:
    rows = table.whole_groups(codes)
    return likeness.intraclass_correlations(table.columns(rows), codes[rows])


def _codes_of(column: np.ndarray) -> np.ndarray:
    """In the order of the values. Each missing cell is alone."""
    codes = pd.factorize(column, sort=True)[0]
    codes[codes < 0] = codes.max() + 1 + np.arange(np.sum(codes < 0))
    return np.asarray(codes)
