"""A job's splits, from a built-in splitter or any of scikit-learn's kind."""

import dataclasses
import inspect
import itertools
import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.errors import UserError
from benchbed.execution.spec import JobSpec, PluginSpec, built_in_config
from benchbed.loading.fingerprint import check_helpers_unchanged
from benchbed.loading.targets import build, targets_in
from benchbed.model_selection import Forward, Holdout, Official, Split, Splitter
from benchbed.seeds import derive_seed, global_seed

MAX_SPLITS = 100_000
#: A user's own table gets as many splits as test this many rows in all, within the bounds below.
_ENOUGH_TESTS, _VERY_MANY_TESTS = 60_000, 100_000
#: Where a split tests this many rows, six serve: their interval is a fifth wider than that of ten.
_MANY_TESTS, _FEWER_SPLITS = 100, 6


def suited_protocol(spec: JobSpec, data: Encoded) -> PluginSpec:
    """The job's protocol, with what nobody chose suited to the data."""
    if "protocol" not in spec.unset or not isinstance(
        holdout := build(spec.protocol.call), Holdout
    ):
        return spec.protocol
    if data.design.order is not None:
        chosen = {key for key in ("repeats", "test_size") if f"protocol.{key}" not in spec.unset}
        forward = Forward(**{key: getattr(holdout, key) for key in chosen})
        settings = {key: value for key, value in vars(forward).items() if value is not None}
        return PluginSpec(built_in_config("protocol/forward") | settings, "forward")
    if not spec.dataset.explain or "protocol.repeats" not in spec.unset:
        return spec.protocol
    n_test = holdout.test_size * len(data.y)
    repeats = max(math.ceil(_ENOUGH_TESTS / n_test), 2 if n_test >= _VERY_MANY_TESTS else 3)
    most = _FEWER_SPLITS if n_test >= _MANY_TESTS else holdout.repeats
    call = {**spec.protocol.call, "repeats": min(repeats, most)}
    return dataclasses.replace(spec.protocol, call=call)


class Protocol:
    """A built-in splitter's repeats are seeded one by one, so more repeats keep the first ones."""

    def __init__(self, spec: JobSpec) -> None:
        self._names = spec.seed, spec.dataset.name
        self._label, self._call = spec.protocol.name, spec.protocol.call
        splitter, self.repeats = build(spec.protocol.call), 1
        if not callable(getattr(splitter, "split", None)):
            raise UserError(
                f"The protocol {spec.protocol.name} is not a splitter. Give it "
                "split(X, y, groups), which yields the training rows and the test rows."
            )
        if isinstance(splitter, Splitter | Official | Forward):
            self.repeats = splitter.repeats
        self._is_forward, self._gap = isinstance(splitter, Forward), getattr(splitter, "gap", 0)

    def _one_repeat(self) -> Any:
        """Built for each use, which also activates a plugin's folder."""
        splitter = build(self._call)
        is_built_in = isinstance(splitter, Splitter | Official | Forward)
        return dataclasses.replace(splitter, repeats=1) if is_built_in else splitter

    def ordering(self, data: Encoded) -> Encoded:
        """`data` with the order and the gap that inner folds must keep."""
        design = data.design
        if design.order is None and self._is_forward:
            design = dataclasses.replace(design, order=np.arange(len(data.y)))
        if design.order is not None and self._gap:
            design = dataclasses.replace(design, gap=int(self._gap))
        return data if design is data.design else dataclasses.replace(data, design=design)

    def split(self, data: Encoded, repeat: int, part: int) -> Split:
        with global_seed(seed := derive_seed(*self._names, "split", repeat)):
            return next(itertools.islice(self._splits(data, seed), part, None))

    def survey(self, data: Encoded, one_draw: bool) -> tuple[int, float, list[str]]:
        """The splits per repeat, the share of test rows that two splits have in common, and notes.

        Unless `one_draw`, each repeat has rows of its own, and `data` holds those of the first.
        """
        repeats = self.repeats if one_draw else 1
        tested, count, notes = np.zeros(len(data.y)), 0, []
        for repeat in range(repeats):
            with global_seed(seed := derive_seed(*self._names, "split", repeat)):
                for train, test in self._splits(data, seed):
                    tested[test] += 1
                    if (count := count + 1) * self.repeats > MAX_SPLITS * repeats:
                        raise UserError(f"A protocol gives at most {MAX_SPLITS:,} splits.")
                    groups = data.design.groups
                    if groups is not None and np.isin(groups[test], groups[train]).any():
                        notes = [_SPLITS_GROUPS]
        if not count:
            raise UserError("Its protocol gives no split.")
        others = count // repeats * self.repeats - 1
        overlap = tested @ (tested - 1) / max(tested.sum() * others, 1)
        return count // repeats, float(overlap), notes

    def _splits(self, data: Encoded, seed: int) -> Iterator[Split]:
        splitter = self._one_repeat()
        # scikit-learn refuses a seed for a splitter that does not shuffle.
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            object.__setattr__(splitter, "random_state", seed)
        names = inspect.signature(splitter.split).parameters
        # A splitter that is not told the order, such as TimeSeriesSplit, gets the rows in it.
        order, rows = data.design.order, None
        if order is not None and "order" not in names and (np.diff(order) < 0).any():
            data = data.rows(rows := np.argsort(order, kind="stable"))
        offered = {
            "groups": data.design.groups,
            "test_rows": data.test_rows,
            "order": data.design.order,
        }
        with warnings.catch_warnings(action="ignore"):  # That it ignores groups: see `survey`.
            given = {name: value for name, value in offered.items() if name in names}
            y = data.y if data.y.dtype.names is None else data.schema.task.strata(data.y)
            pairs = iter(splitter.split(data.values, y, **given))
        for pair in pairs:
            check_helpers_unchanged(targets_in(self._call))
            split = _checked(pair, data)
            if data.design.order is not None and len(split.test):
                split = self._from_the_past(split, data.design.order)
            yield split if rows is None else Split(rows[split.train], rows[split.test])

    def _from_the_past(self, split: Split, order: np.ndarray) -> Split:
        """Without the training rows that tie with a test row."""
        start, trained = order[split.test].min(), order[split.train]
        if trained.max() > start or trained.min() == start:
            raise UserError(
                f"Its rows have an order, and protocol={self._label} would train on rows that "
                "are no earlier than its test rows. Use protocol=forward; or, if the rows are "
                "independent, remove the order (for a file, dataset.order=false)."
            )
        return Split(split.train[trained < start], split.test)


_SPLITS_GROUPS = (
    "The protocol puts rows of one group on both sides of a split, so scores may be optimistic. "
    "holdout, kfold, forward and scikit-learn's Group splitters keep groups whole."
)


def _checked(pair: Any, data: Encoded) -> Split:
    n_rows = len(data.y)
    parts = [np.asarray(part) for part in pair]
    if len(parts) != 2 or not all(
        part.ndim == 1
        and (not part.size or (part.dtype.kind in "iu" and 0 <= part.min() <= part.max() < n_rows))
        for part in parts
    ):
        raise UserError(f"A split must be two arrays of row positions, from 0 to {n_rows - 1}.")
    split = Split(*(part.astype(int) for part in parts))
    if not len(split.train) or np.isin(split.test, split.train).any():
        raise UserError("A split needs training rows, and none of its test rows may be among them.")
    return split
