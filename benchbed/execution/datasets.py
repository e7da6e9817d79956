"""Loading the data of a command's jobs: each table once, and the generators' latest draws."""

import hashlib
import inspect
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchbed.data.dataset import Dataset
from benchbed.data.decoys import with_decoys
from benchbed.data.encoded import Encoded, encode, hashed_parts
from benchbed.errors import UserError
from benchbed.execution.protocol import Protocol
from benchbed.execution.spec import DECOY_KEYS, JobSpec
from benchbed.loading.fingerprint import check_helpers_unchanged
from benchbed.loading.targets import build, locate, targets_in
from benchbed.model_selection import Split
from benchbed.results.study import DatasetInfo
from benchbed.seeds import derive_seed, digest

#: Several jobs use each draw, so the latest are kept, up to this many cells and entries.
_KEPT_CELLS, _KEPT_DRAWS = 1_000_000, 32


@dataclass
class Loader:
    data_dir: str | None = None
    _tables: dict[str, tuple[Dataset, Encoded]] = field(default_factory=dict)
    _draws: dict[str, tuple[Dataset, Encoded]] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine loads for itself."""
        return type(self), (self.data_dir,)

    def load(self, spec: JobSpec, repeat: int) -> tuple[Dataset, Encoded]:
        extra: dict[str, Any] = {"data_dir": self.data_dir} if _takes(spec, "data_dir") else {}
        memory = self._tables
        if self.is_generator(spec):
            # The tests take each base as an independent data set, so no two share a draw.
            base = spec.dataset.call.get("base")
            own = [Path(base).name] if isinstance(base, str) else []
            extra["seed"] = derive_seed(spec.seed, spec.dataset.name, "draw", repeat, *own)
            memory = self._draws
        call = dict(spec.dataset.call)
        decoys = {k: call.pop(k) for k in DECOY_KEYS if k in call and not _takes(spec, k)}
        if decoys:
            decoys["seed"] = derive_seed(spec.seed, spec.dataset.name, "decoys", extra.get("seed"))
        key = digest(call, extra, decoys)
        if key not in memory:
            dataset = build(call, **extra)
            check_helpers_unchanged(targets_in(call))
            if not isinstance(dataset, Dataset):
                raise UserError(
                    f"Its function returned {type(dataset).__name__}. "
                    "It must return a benchbed.data.Dataset."
                )
            if decoys:
                dataset = with_decoys(dataset, **decoys)
            self._forget_old_draws()
            memory[key] = dataset, encode(dataset)
        dataset, data = memory[key]
        if (viewed := digest(key, spec.protocol.call)) not in memory:
            memory[viewed] = dataset, Protocol(spec).ordering(data)
        return memory[viewed]

    def _forget_old_draws(self) -> None:
        cells = 0
        for at, (key, (_, data)) in enumerate(reversed([*self._draws.items()])):
            cells += len(data.y) * len(data.schema.features)
            if cells > _KEPT_CELLS or at >= _KEPT_DRAWS:
                del self._draws[key]

    def is_generator(self, spec: JobSpec) -> bool:
        return _takes(spec, "seed")

    def name(self, spec: JobSpec, repeat: int) -> str:
        """The same for two jobs and repeats only if `load` gives them the same data."""
        draw = repeat if self.is_generator(spec) else None
        return digest(spec.dataset.to_config(), spec.protocol.call, spec.seed, draw)

    def describe(self, spec: JobSpec, protocol: Protocol) -> tuple[DatasetInfo, int]:
        """What a report needs to know, and the number of splits in a repeat."""
        dataset, data = self.load(spec, repeat=0)
        generated = self.is_generator(spec)
        per_repeat, overlap, notes = protocol.survey(data, one_draw=not generated)
        # A generator may choose other true features in each draw.
        steady = not generated or protocol.repeats == 1 or _same_roles(data, self.load(spec, 1)[1])
        events = data.y["event"] if data.schema.task.is_censored else None
        parts = {"event": events, "order": data.design.order, "weights": data.design.weights}
        parts |= {"groups": data.design.groups, "exposure": data.design.exposure}
        design = [part for part, has in parts.items() if has is not None]
        if dataset.order is None and data.design.order is not None:
            notes.append("No order is named, so the rows are taken to run from earliest to latest.")
        info = DatasetInfo(
            task=data.schema.task,
            n_rows=len(data.y),
            features=data.schema.features,
            target=str(dataset.target),
            roles=dataset.roles if steady else None,
            roles_vary=not steady,
            notes=[*dataset.notes, *notes],
            fresh_draws=generated and per_repeat == 1,
            test_overlap=overlap,
            digest=data.digest,
            sample_digest=_sample_digest(data, protocol.split(data, 0, 0)),
            class_shares={
                c: float(np.average(data.y == k, weights=data.design.weights))
                for k, c in enumerate(data.schema.classes)
            },
            adjust=list(dataset.adjust),
            design={part: dataset.design_names.get(part, "") for part in design},
            decisions=list(dataset.decisions),
            pos_label=data.pos_label,
            is_sparse=data.is_sparse,
            n_events=None if events is None else int(events.sum()),
        )
        return info, per_repeat


def _sample_digest(data: Encoded, split: Split) -> str:
    """A generator's last bits depend on the processor, so numbers count in single precision."""
    y = [data.y[name] for name in data.y.dtype.names] if data.y.dtype.names else [data.y]
    checksum = hashlib.sha256()
    with np.errstate(over="ignore"):
        for numbers in *hashed_parts(data.values), *y:
            checksum.update(np.ascontiguousarray(numbers, dtype="<f4").data)
    for rows in split:
        checksum.update(np.ascontiguousarray(rows, dtype="<i8").data)
    return digest(data.schema.features, data.schema.task, checksum.hexdigest())[:16]


def _same_roles(one: Encoded, other: Encoded) -> bool:
    named = [r and (set(r.true), dict(r.copies), r.interactions) for r in (one.roles, other.roles)]
    return named[0] == named[1]


def _takes(spec: JobSpec, parameter: str) -> bool:
    target = spec.dataset.call["_target_"]
    return parameter in inspect.signature(target if callable(target) else locate(target)).parameters
