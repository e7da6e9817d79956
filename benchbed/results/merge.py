"""Several studies as one, with their jobs named as if one sweep had run them."""

import inspect
import pkgutil
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from benchbed.errors import UserError
from benchbed.metrics import Metric
from benchbed.results.labels import dataset_variants, method_variants
from benchbed.results.study import DatasetInfo, Job, Study, Variant
from benchbed.seeds import digest

Config = Mapping[str, Any]


def merge_studies(studies: Sequence[Study]) -> Study:
    """Where a cell is in several, the last one that succeeded counts."""
    if len(studies) == 1:
        return studies[0]
    pairs = [(study, job) for study in studies for job in study.jobs]
    configs = [_comparable(job.config) for _, job in pairs]
    methods, notes = _named_by_code(configs, [job.code for _, job in pairs])
    jobs: dict[tuple[str, str], Job] = {}
    datasets: dict[str, DatasetInfo] = {}
    references: dict[str, Job] = {}
    for (study, job), method, dataset in zip(
        pairs, methods, dataset_variants(configs), strict=True
    ):
        info = study.datasets[job.dataset.label]
        known = datasets.get(dataset.label, info)
        if known.digest != info.digest:
            raise UserError(
                f"The folders hold different data under the name {dataset.label}, so their "
                "results cannot be compared. Run the older command again on the present data."
            )
        if known.pos_label != info.pos_label:
            job = _without_metrics(job, {"average_precision", *study.further_metrics})
            notes.append(
                f"The folders differ in the positive class of {dataset.label}. Scores that depend "
                "on it are kept only where it is that of the first folder."
            )
        datasets[dataset.label] = replace(
            info,
            pos_label=known.pos_label,
            interchangeable={**known.interchangeable, **info.interchangeable},
            sample_digest=info.sample_digest or known.sample_digest,
            class_shares=info.class_shares or known.class_shares,
            test_overlap=max(known.test_overlap, info.test_overlap),
        )
        if known.pos_label == info.pos_label and (
            reference := study.references.get(job.dataset.label)
        ):
            reference = replace(reference, dataset=dataset)
            references[dataset.label] = _joined(references.get(dataset.label), reference)
        key, job = (method.label, dataset.label), replace(job, method=method, dataset=dataset)
        if known.pos_label == info.pos_label or key not in jobs:
            jobs[key] = _joined(jobs.get(key), job)
    versions: dict[str, list[str]] = defaultdict(list)
    for study in studies:
        for name, version in study.versions.items():
            versions[name] += version.split(", ")
    published = {digest(vars(each)): each for study in studies for each in study.published}
    notes = [*(note for study in studies for note in study.notes), *notes, *_uneven(jobs)]
    return Study(
        jobs=list(jobs.values()),
        datasets=datasets,
        references=references,
        title="; ".join(dict.fromkeys(study.title for study in studies if study.title)),
        commands=list(dict.fromkeys(line for study in studies for line in study.commands)),
        config={"stats": studies[-1].config.get("stats", {}), **_shared_limit(studies)},
        versions={name: ", ".join(dict.fromkeys(each)) for name, each in versions.items()},
        published=list(published.values()),
        notes=list(dict.fromkeys(notes)),
        id=uuid.uuid4().hex[:12],
        further_metrics=_further_metrics(studies),
    )


def _shared_limit(studies: Sequence[Study]) -> dict[str, float]:
    limit, *others = {study.config.get("time_limit") for study in studies}
    return {} if others or limit is None else {"time_limit": limit}


def _without_metrics(job: Job, names: set[str]) -> Job:
    cells = [
        replace(cell, metrics={k: v for k, v in cell.metrics.items() if k not in names})
        for cell in job.cells
    ]
    return replace(job, cells=cells, explanation=None)


def _comparable(config: Config) -> dict[str, Any]:
    """More repeats add splits and keep the first ones, so their number names nothing."""
    current = {key: _with_defaults(value) for key, value in config.items()}
    if current.get("protocol", {}).get("_target_", "").startswith("benchbed."):
        current["protocol"].pop("repeats", None)
    for key in ("audit", "model"):  # They change no cell.
        current.get("dataset", {}).pop(key, None)
    return current


def _with_defaults(node: Any) -> Any:
    """A built-in plugin with the defaults of the parameters that were added since it ran."""
    if not isinstance(node, Mapping):
        return node
    node = {key: _with_defaults(value) for key, value in node.items()}
    # Only our own code is imported: a folder may come from anyone.
    if str(node.get("_target_")).startswith("benchbed."):
        with suppress(ImportError, AttributeError, TypeError, ValueError):
            target = pkgutil.resolve_name(node["_target_"])
            parameters = inspect.signature(target).parameters.values()
            defaults = {
                each.name: each.default for each in parameters if each.default is not each.empty
            }
            return defaults | node
    return node


def _named_by_code(
    configs: Sequence[Config], codes: Sequence[str]
) -> tuple[list[Variant], list[str]]:
    """Namesakes that different code produced are named apart, with a note."""
    methods, notes = method_variants(configs), []
    seen: dict[str, dict[str, None]] = defaultdict(dict)
    for method, code in zip(methods, codes, strict=True):
        seen[method.label][code] = None
    apart = {label for label, found in seen.items() if len(found.keys() - {""}) > 1}
    for label, found in seen.items():
        if label in apart:
            notes.append(
                f"The code of {label}, or a library that it uses, differs between the folders. "
                f"Each version is named by its fingerprint: {', '.join(map(_short, found))}."
            )
        elif len(found) > 1:
            notes.append(
                f"An older folder did not record the code of {label}, and is taken to hold the "
                "same method. If its code has changed since, run that command again."
            )
    return [
        Variant(method.name, {**method.swept, "code": _short(code)})
        if method.label in apart
        else method
        for method, code in zip(methods, codes, strict=True)
    ], notes


def _short(code: str) -> str:
    return code[:7] or "unrecorded"


def _joined(earlier: Job | None, later: Job) -> Job:
    if earlier is None:
        return later
    cells = {cell.split: cell for cell in earlier.cells}
    for new in later.cells:
        old = cells.get(new.split, new)
        if new.status == "ok" and new.record == old.record:  # Each may have metrics of its own.
            cells[new.split] = replace(new, metrics={**old.metrics, **new.metrics})
        elif new.status == "ok" or old.status != "ok":
            cells[new.split] = new
    config = (earlier if len(earlier.cells) > len(later.cells) else later).config
    in_order = [cells[split] for split in sorted(cells)]
    code, explanation = later.code or earlier.code, later.explanation or earlier.explanation
    return replace(later, cells=in_order, config=config, code=code, explanation=explanation)


def _uneven(jobs: Mapping[tuple[str, str], Job]) -> Iterator[str]:
    counts = defaultdict(set)
    for (_, dataset), job in jobs.items():
        counts[dataset].add(len(job.cells))
    for dataset, found in counts.items():
        if len(found) > 1:
            yield (
                f"On {dataset} the methods have from {min(found)} to {max(found)} splits. "
                f"They share the first {min(found)}, and each mean is over the method's own."
            )


def _further_metrics(studies: Sequence[Study]) -> dict[str, Metric]:
    metrics: dict[str, Metric] = {}
    for study in studies:
        for name, metric in study.further_metrics.items():
            if metrics.setdefault(name, metric).code != metric.code:
                raise UserError(
                    f"The code of the metric {name} differs between the folders. Run the older "
                    "command again: its cells come from the cache."
                )
    return metrics
