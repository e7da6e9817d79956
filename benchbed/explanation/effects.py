"""A feature's effects, its curve and its direction, all from one regression."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from benchbed.explanation.coding import Levels, Number, same
from benchbed.explanation.margins import Linear, Margins
from benchbed.explanation.terms import Term
from benchbed.results.explanation import Direction, Effect, EffectCurve, PairEffect, Role, Scope

#: A curve turns if its smaller change is this share of its larger one and clear, or else this.
_CLEAR_TURN, _ANY_TURN = 0.1, 0.3
#: An effect between groups needs this many more groups than group-level coefficients.
_SPARE_GROUPS = 3
#: A column's range is narrowed if the others leave less of its variance than this, and its curve
#: would span more than this share of the rows' own predictions.
_LEAST_FREE, _WIDEST_SPAN = 0.1, 0.8
_CURVE_LEVELS, _PAIR_POINTS, _SUBGROUPS, _MOST_PROFILED = 24, 9, 6, 5
#: A log ratio is clipped here, so that the ratio is a finite number.
_MAX_LOG = 300.0


class Description(NamedTuple):
    effects: list[Effect]
    curve: EffectCurve | None
    direction: Direction
    is_narrowed: bool = False


class Effects:
    """Of the features of one regression, of which those in `curved` were shown to be no lines."""

    def __init__(self, margins: Margins, curved: Collection[int] = ()) -> None:
        self.margins, self.curved = margins, curved
        self.regression, self.basis = margins.regression, margins.regression.basis
        self.outcome, self.names = self.regression.outcome, self.basis.data.schema.features

    def contrasts(
        self, feature: int, role: Role, pairs: Sequence[tuple[float, float]] | None = None
    ) -> list[Effect]:
        """Its rows of effects.csv, by default for its coding's contrasts. One of them leads."""
        pairs = self.basis.coding(feature).contrasts if pairs is None else pairs
        if not pairs:
            return []
        by_scope, changes = {}, {}
        for scope in self._scopes(feature):
            starts, ends = (
                self.margins.links([{feature: pair[k]} for pair in pairs], scope) for k in (0, 1)
            )
            changes[scope] = ends - starts
            by_scope[scope] = self._rows(feature, role, pairs, changes[scope], scope)
        if len(by_scope) == 2:
            gaps = self.margins.intervals(changes["between"] - changes["within"]).p_values.ravel()
            by_scope["between"] = [
                replace(each, differs=bool(p < 0.05))
                for each, p in zip(by_scope["between"], gaps, strict=True)
            ]
        lead = self._lead(feature, list(by_scope.values()))
        return [replace(e, leads=e is lead) for effects in by_scope.values() for e in effects]

    def supported(self, feature: int, role: Role) -> tuple[list[Effect], float]:
        """`contrasts`, over as much of the feature's range as the rows have, and that share."""
        effects = self.contrasts(feature, role)
        if not effects or (role == "other" and not leading(effects).is_clear):
            return effects, 1.0
        if (factor := self._narrowing(feature, leading(effects).scope)) < 1:
            pairs = self._narrowed(feature, np.array(self.basis.coding(feature).contrasts), factor)
            effects = self.contrasts(feature, role, pairs.tolist())
        return effects, factor

    def describe(self, feature: int, role: Role) -> Description:
        coding, (effects, factor) = self.basis.coding(feature), self.supported(feature, role)
        if not effects:
            return Description([], None, "" if isinstance(coding, Levels) else "mixed")
        lead = leading(effects)
        scope = lead.scope
        pairs = self._narrowed(feature, np.array(coding.contrasts), factor).tolist()
        grid = self._narrowed(feature, self._grid(feature, effects), factor)
        links = self.margins.links([{feature: value} for value in grid], scope)
        if factor < 1:  # Each row then moves from where it is.
            links = links - self.margins.links([{feature: float(np.nanmedian(grid))}], scope)
        output = 0 if lead.label is None else self.outcome.names.index(lead.label)
        known = links.at((~np.isnan(grid), output))
        direction, turn = ("", []) if isinstance(coding, Levels) else self._course(known)
        if lead.end is None and direction:
            direction, turn = "mixed", []
        elif direction in ("up", "down") and direction != direction_of(lead):
            # The curve is flat between the quartiles, so its ends say what it does.
            pairs = [(grid[0], grid[len(known.values) - 1]), *pairs[1:]]
            lead = leading(effects := self.contrasts(feature, role, pairs))
            direction = direction if direction == direction_of(lead) else "mixed"
        if direction and self._depends_on_others(feature, lead):
            direction = "mixed"
        points = [coding.point(value) for value in grid]
        middle, low, high = self._bands(links, feature if factor == 1 else None, scope)
        curve = EffectCurve(
            points,
            self._shares(feature, grid).tolist(),
            middle,
            low,
            high,
            output,
            turn or [points.index(lead.start), points.index(lead.end)],
            any(e.end is None and e.is_clear and e.scope == lead.scope for e in effects),
            [int(np.searchsorted(grid, cut)) for cut in self._cuts(feature) if cut in grid],
        )
        return Description(effects, curve, direction, factor < 1)

    def subgroups(self, feature: int, modifier: int, lead: Effect) -> list[Effect]:
        """The leading effect of `feature`, at the quartiles or the levels of `modifier`."""
        coding, other = self.basis.coding(feature), self.basis.coding(modifier)
        start, end = (coding.value(point) for point in (lead.start, lead.end))
        values = self._commonest(modifier, _SUBGROUPS)
        values = values if isinstance(other, Levels) else np.array(other.contrasts[0])
        scope, found = lead.scope, []
        for value in values:
            ends = self.margins.links([{feature: x, modifier: value} for x in (start, end)], scope)
            change = ends.at([1]) - ends.at([0])
            found += [
                replace(each, modifier=self.names[modifier], given=other.point(value))
                for each in self._rows(feature, lead.role, [(start, end)], change, lead.scope)
                if each.label == lead.label
            ]
        return found

    def pair(self, first: int, second: int) -> PairEffect:
        grids = [self._coarse_grid(j) for j in (first, second)]
        means = [self.margins.means({first: a, second: b}) for a, b in product(*grids)]
        surface = np.reshape(means, (len(grids[0]), len(grids[1]), -1))
        places = (self._nearest(j, grid) for j, grid in zip((first, second), grids, strict=True))
        has_rows = np.zeros((len(grids[0]) + 1, len(grids[1]) + 1), dtype=bool)
        has_rows[tuple(places)] = True
        has_rows = has_rows[:-1, :-1]
        joint = surface - surface.mean(0) - surface.mean(1, keepdims=True) + surface.mean((0, 1))
        output = int(np.sum(joint[has_rows] ** 2, axis=0).argmax())
        return PairEffect(
            [self.names[first], self.names[second]],
            [
                [self.basis.coding(j).point(value) for value in grid]
                for j, grid in zip((first, second), grids, strict=True)
            ],
            output,
            np.ma.masked_array(
                self.outcome.in_user_units(surface[..., output]), ~has_rows
            ).tolist(),
        )

    def _scopes(self, feature: int) -> list[Scope]:
        """Those in which it can be estimated."""
        scopes = [line.scope for line in self.regression.lines(feature)]
        spans = self.regression.spans.items()
        used = sum(s.stop - s.start for t, s in spans if (t.kind, t.scope) == ("line", "between"))
        return scopes if self.basis.n_groups - 1 - used >= _SPARE_GROUPS else scopes[:1]

    def _rows(
        self,
        feature: int,
        role: Role,
        pairs: Sequence[tuple[float, float]],
        changes: Linear,
        scope: Scope,
    ) -> list[Effect]:
        coding, measure = self.basis.coding(feature), self.outcome.task.measure
        found = np.array(self.margins.intervals(changes))
        separated = [self._separated(feature, start, end) for start, end in pairs]
        for k in np.flatnonzero(separated)[:_MOST_PROFILED]:
            found[:, k] = self.margins.profiled(changes.at(k))
        sizes, p_values = found[:3], found[3]
        with np.errstate(over="ignore"):
            if measure == "difference":
                sizes = sizes * self.outcome.unit
            else:
                sizes = np.exp(sizes.clip(-_MAX_LOG, _MAX_LOG))
        estimates, lows, highs = np.nan_to_num(sizes).tolist()
        labels = self.outcome.names if self.regression.n_outputs > 1 else [None]
        shape: Literal["line", "curve"] = "curve" if feature in self.curved else "line"
        return [
            Effect(
                self.names[feature],
                role,
                coding.point(start),
                coding.point(end),
                measure,
                estimate=estimates[k][output],
                low=lows[k][output],
                high=highs[k][output],
                p_value=float(p_values[k, output]),
                scope=scope,
                label=label,
                shape="" if coding.is_discrete or np.isnan(end) else shape,
                separated=separated[k],
            )
            for k, (start, end) in enumerate(pairs)
            for output, label in enumerate(labels)
        ]

    def _separated(self, feature: int, start: float, end: float) -> Literal["start", "end", ""]:
        data = self.basis.data

        def has_no_case(value: float) -> bool:
            rows = same(data.column(feature), value)
            return bool(rows.any()) and not data.schema.task.effective_size(data.y[rows])

        if not self.basis.coding(feature).is_discrete:
            return ""
        return "end" if has_no_case(end) else "start" if has_no_case(start) else ""

    def _lead(self, feature: int, by_scope: list[list[Effect]]) -> Effect:
        """The clearest, of the first scope unless only the second shows anything."""
        is_number = isinstance(self.basis.coding(feature), Number)
        shares = dict(zip(self.outcome.names, self.margins.overall, strict=True))

        def strength(effect: Effect) -> tuple[bool, float]:
            if effect.label is None:
                return effect.is_clear, -effect.p_value
            # Of several classes, the one whose chance changes most.
            odds = shares[effect.label] / (1 - shares[effect.label] + 1e-12)
            root = np.sqrt(effect.estimate)
            return effect.is_clear, abs(1 / (1 + odds * root) - 1 / (1 + odds / root))

        def clearest(effects: list[Effect]) -> Effect:
            best = max(effects, key=strength)
            slope = max((e for e in effects if e.end is not None), key=strength, default=best)
            holds = slope.is_clear or not best.is_clear or feature in self.curved
            return slope if is_number and holds else best

        first, *second = map(clearest, by_scope)
        if second and second[0].is_clear and not (first.is_clear or second[0].differs):
            return second[0]
        return first

    def _course(self, curve: Linear) -> tuple[Direction, list[int]]:
        """The direction of a curve (points,), and its path if it turns."""
        values = curve.values
        rises = np.triu(values - values[:, None])
        if not rises.any():
            return "mixed", []
        sign = 1 if rises.max() >= -rises.min() else -1
        main, against = (np.unravel_index((s * rises).argmax(), rises.shape) for s in (sign, -sign))
        share = -rises[against] / rises[main]
        if _CLEAR_TURN < share <= _ANY_TURN:
            change = curve.at([against[1]]) - curve.at([against[0]])
            share *= self.margins.intervals(change).p_values[0] < 0.05
        if share <= _CLEAR_TURN:
            return "up" if sign > 0 else "down", []
        return "mixed", _turn(values)

    def _depends_on_others(self, feature: int, lead: Effect) -> bool:
        """Whether it acts with others so much that its average effect gives no direction."""
        together = [t.features for t in self.regression.terms if feature in t.features]
        together = [each for each in together if len(each) > 1]
        if together and not lead.is_clear:
            return True
        partners = [j for each in together if len(each) == 2 for j in each if j != feature]
        return any(
            each.is_clear and direction_of(each) != direction_of(lead)
            for j in partners
            for each in self.subgroups(feature, j, lead)
        )

    def _narrowing(self, feature: int, scope: Scope) -> float:
        """Where the others nearly determine a column, no row has it far from what they predict.

        A change across its whole range would then lead to means that no row has. This gives the
        share of its range that is left with the others held, or else 1.
        """
        coding, regression = self.basis.coding(feature), self.regression
        if coding.is_discrete:
            return 1.0
        ends = self.margins.links(
            [{feature: end(coding.grid)} for end in (np.nanmin, np.nanmax)], scope
        )
        if np.ptp(ends.values, axis=0).max() < _WIDEST_SPAN * self.margins.fitted_span:
            return 1.0
        held = [
            s for t, s in regression.spans.items() if t.kind == "line" and feature not in t.features
        ]
        own = self.basis.columns(Term("line", (feature,)))[:, 0]
        others = regression.X[:, np.r_[0, *held]]
        free = np.var(own - others @ np.linalg.lstsq(others, own)[0]) / np.var(own)
        return float(np.sqrt(max(free, 1e-8))) if free < _LEAST_FREE else 1.0

    def _narrowed(self, feature: int, values: np.ndarray, factor: float) -> np.ndarray:
        coding = self.basis.coding(feature)
        if factor < 1 and isinstance(coding, Number):
            return coding.mean + factor * (values - coding.mean)
        return values

    def _cuts(self, feature: int) -> list[float]:
        return sorted({t.at for t in self.regression.terms if t[:2] == ("step", (feature,))})

    def _grid(self, feature: int, effects: list[Effect]) -> np.ndarray:
        coding, column = self.basis.coding(feature), self.basis.data.column(feature)
        if isinstance(coding, Levels):
            named = [coding.value(leading(effects).end), *self._commonest(feature, _CURVE_LEVELS)]
            return coding.grid[same(coding.grid[:, None], np.array(named)).any(axis=1)]
        sides = [side for cut in self._cuts(feature) for side in (cut, column[column > cut].min())]
        return np.union1d(coding.grid, sides)

    def _coarse_grid(self, feature: int) -> np.ndarray:
        grid = self.basis.coding(feature).grid
        if self.basis.coding(feature).is_discrete:
            return self._commonest(feature, _PAIR_POINTS)
        grid = grid[~np.isnan(grid)]
        return grid[np.unique(np.linspace(0, len(grid) - 1, _PAIR_POINTS).round().astype(int))]

    def _commonest(self, feature: int, count: int) -> np.ndarray:
        """Of the points of its grid, in their order."""
        grid = self.basis.coding(feature).grid
        return grid[np.sort(np.argsort(-self._shares(feature, grid), kind="stable")[:count])]

    def _shares(self, feature: int, grid: np.ndarray) -> np.ndarray:
        totals = np.bincount(self._nearest(feature, grid), self.basis.weights, len(grid) + 1)
        return np.asarray(totals[:-1] / totals.sum())

    def _nearest(self, feature: int, grid: np.ndarray) -> np.ndarray:
        """Each row's point, or one past the last if it has none."""
        column = self.basis.data.column(feature)
        if isinstance(self.basis.coding(feature), Levels):
            marks = same(column[:, None], grid)
            return np.where(marks.any(axis=1), marks.argmax(axis=1), len(grid))
        known = grid[~np.isnan(grid)]
        places = np.searchsorted(known[:-1] / 2 + known[1:] / 2, column)
        return np.where(np.isnan(column), len(known), places)

    def _bands(
        self, links: Linear, feature: int | None, scope: Scope
    ) -> Iterator[list[list[float]]]:
        ends = self.margins.intervals(links)[:3]
        middle, low, high = (self.margins.shifted(each, feature, scope) for each in ends)
        level = 1.96 * self.margins.overall_error
        low, high = middle - np.hypot(middle - low, level), middle + np.hypot(high - middle, level)
        return (self.outcome.in_user_units(each).T.tolist() for each in (middle, low, high))


def direction_of(effect: Effect) -> Direction:
    if effect.estimate == effect.null:
        return "mixed"
    return "up" if effect.estimate > effect.null else "down"


def leading(effects: Sequence[Effect]) -> Effect:
    return next(effect for effect in effects if effect.leads)


def _turn(values: np.ndarray) -> list[int]:
    """The highest peak or the deepest trough, between the points that it stands out from."""
    best, depth = [], 0.0
    for signed, at in product((values, -values), range(1, len(values) - 1)):
        left, right = int(signed[:at].argmin()), at + 1 + int(signed[at + 1 :].argmin())
        if (own := signed[at] - max(signed[left], signed[right])) > depth:
            best, depth = [left, at, right], own
    return best
