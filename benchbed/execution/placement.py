"""Where each job runs on this machine: on which device, and whether all its splits at once."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from benchbed.devices import resolve_device
from benchbed.estimators.building import make_estimator, set_context
from benchbed.execution.runner import Runner
from benchbed.execution.spec import JobSpec


@dataclass
class Placement:
    #: By job: "cpu" or "cuda". It is given to the estimators, and is part of the key.
    devices: dict[int, str] = field(default_factory=dict)
    #: The jobs that use a GPU, by that device or by a parameter of their own.
    on_gpu: set[int] = field(default_factory=set)
    batched: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def place(runner: Runner, jobs: Iterable[int]) -> Placement:
    placement, offered = Placement(), {"cpu": "cpu"}
    for job in jobs:
        spec = runner.plan[job].spec
        method, downstream = map(make_estimator, (spec.method.call, spec.downstream.call))
        own, others = _devices_of(method), _devices_of(downstream)
        asked = spec.device if "auto" in own | others else "cpu"
        if asked not in offered:
            offered[asked], note = resolve_device(asked)
            placement.notes += filter(None, [note])
        device = offered[asked]
        if _prefers_batch(runner, job, method, device):
            placement.batched.add(job)
        elif device == "auto" and hasattr(method, "prefers_batch") and "auto" not in others:
            device = "cpu"  # It has declined the GPU.
        placement.devices[job] = "cpu" if device == "cpu" else "cuda"
        if device != "cpu" or any(name.startswith(("cuda", "gpu")) for name in own | others):
            placement.on_gpu.add(job)
    return placement


def possible_devices(spec: JobSpec) -> list[str]:
    """Those that `place` may choose for a job, on a machine that is not yet known."""
    estimators = map(make_estimator, (spec.method.call, spec.downstream.call))
    if not any("auto" in _devices_of(each) for each in estimators):
        return ["cpu"]
    return ["cpu", "cuda"] if spec.device == "auto" else [spec.device]


def _devices_of(estimator: Any) -> set[str]:
    parameters = estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}
    return {str(value) for key, value in parameters.items() if key.split("__")[-1] == "device"}


def _prefers_batch(runner: Runner, job: int, method: Any, device: str) -> bool:
    """Asked for all the job's splits, so that a resumed job keeps its device and its keys."""
    if hasattr(method, "prefers_batch"):
        data = runner.datasets[runner.plan[job].dataset.label]
        with suppress(Exception):  # Then each split is fitted alone, and fails there if it must.
            set_context(method, seed=0, task=data.task, device=device, threads=1)
            return bool(method.prefers_batch(runner.n_splits(job), data.n_rows, len(data.features)))
    return False
