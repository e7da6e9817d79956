"""A job's splits, from a built-in splitter or any of scikit-learn's kind."""

import copy
import dataclasses
import inspect
import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.errors import UserError
from benchbed.execution.spec import JobSpec
from benchbed.loading.targets import build
from benchbed.model_selection import Official, Split, Splitter
from benchbed.seeds import derive_seed, global_seed

MAX_SPLITS = 100_000


class Protocol:
    """A built-in splitter's repeats are seeded one by one, so more repeats keep the first ones."""

    def __init__(self, spec: JobSpec) -> None:
        self._names = spec.seed, spec.dataset.name
        self._splitter, self.repeats = build(spec.protocol.call), 1
        if not callable(getattr(self._splitter, "split", None)):
            raise UserError(
                f"The protocol {spec.protocol.name} is not a splitter. Give it "
                "split(X, y, groups), which yields the training rows and the test rows."
            )
        if isinstance(self._splitter, Splitter | Official):
            self.repeats = self._splitter.repeats
            self._splitter = dataclasses.replace(self._splitter, repeats=1)

    def split(self, data: Encoded, repeat: int, part: int) -> Split:
        with global_seed(seed := derive_seed(*self._names, "split", repeat)):
            return _checked(next(itertools.islice(self._pairs(data, seed), part, None)), data)

    def survey(self, data: Encoded, one_draw: bool) -> tuple[int, float, list[str]]:
        """The splits per repeat, the share of test rows that two splits have in common, and notes.

        Unless `one_draw`, each repeat has rows of its own, and `data` holds those of the first.
        """
        repeats = self.repeats if one_draw else 1
        tested, count, notes = np.zeros(len(data.y)), 0, []
        for repeat in range(repeats):
            with global_seed(seed := derive_seed(*self._names, "split", repeat)):
                for pair in self._pairs(data, seed):
                    train, test = _checked(pair, data)
                    tested[test] += 1
                    if (count := count + 1) * self.repeats > MAX_SPLITS * repeats:
                        raise UserError(f"A protocol gives at most {MAX_SPLITS:,} splits.")
                    groups = data.groups
                    if groups is not None and np.isin(groups[test], groups[train]).any():
                        notes = [_SPLITS_GROUPS]
        if not count:
            raise UserError("Its protocol gives no split.")
        others = count // repeats * self.repeats - 1
        overlap = tested @ (tested - 1) / max(tested.sum() * others, 1)
        return count // repeats, float(overlap), notes

    def _pairs(self, data: Encoded, seed: int) -> Iterator[Any]:
        splitter = copy.deepcopy(self._splitter)
        # scikit-learn refuses a seed for a splitter that does not shuffle.
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            object.__setattr__(splitter, "random_state", seed)
        names = inspect.signature(splitter.split).parameters
        offered = {"groups": data.groups, "test_rows": data.test_rows}
        with warnings.catch_warnings(action="ignore"):  # That it ignores groups: see `survey`.
            given = {name: value for name, value in offered.items() if name in names}
            return iter(splitter.split(data.values, data.y, **given))


_SPLITS_GROUPS = (
    "The protocol puts rows of one group on both sides of a split, so scores may be optimistic. "
    "holdout, kfold and scikit-learn's Group splitters keep groups whole."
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
