"""The stored formats of records and studies: each key that is written.

A release that changes one raises its version, and freezes a sample in tests/stored. A new key goes
into `_ADDED`, and any other change into `migrations`.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from benchbed.data.dataset import Roles
from benchbed.data.decisions import Decision
from benchbed.metrics import Metric
from benchbed.record import Record
from benchbed.results.explanation import (
    Audit,
    Effect,
    EffectCurve,
    Explanation,
    Finding,
    PairEffect,
    RegressionInfo,
    RiskGroup,
    SavedModel,
    Thresholds,
)
from benchbed.results.migrations import RECORD_STEPS, STUDY_STEPS, Stored, migrate
from benchbed.results.study import Cell, DatasetInfo, Job, Published, Study, Variant
from benchbed.tasks import as_task

RECORD_FORMAT = 3
STUDY_FORMAT = 3

#: The stored keys of each type, which are also its fields. Renaming a field must not change them.
_KEYS: Mapping[type, str] = {
    Record: "task features classes positive truth seed n_train test_rows y_test guess selected "
    "scores sets set_probabilities interactions extras tuned top_k predictions class_scores "
    "predicts seconds warnings events weights adjusted hazard",
    Cell: "split status reason reused metrics selected scores sets set_probabilities warnings "
    "interactions extras tuned record",
    Job: "method dataset cells config code explanation",
    Variant: "name swept",
    DatasetInfo: "task n_rows features target roles roles_vary notes fresh_draws test_overlap "
    "adjust design n_events interchangeable digest sample_digest class_shares",
    Roles: "true copies",
    Decision: "kind basis columns declined_by count strength value",
    Published: "source method metric value sd dataset where",
    Metric: "name label kind lower_is_better bounds chance is_count description task code",
    Explanation: "findings outputs means by_importance settled explained regression effects curves "
    "interactions pairs subgroups others related_alone detectable_correlation thresholds by_class "
    "risk_groups adjusted_alone audit notes",
    Finding: "features probability importance importance_low importance_high direction "
    "member_directions direction_alone",
    RegressionInfo: "n_rows n_outliers shrunk negligible narrowed",
    Effect: "feature role start end measure estimate low high p_value scope label leads shape "
    "instead_of separated differs modifier given",
    EffectCurve: "points shares values low high output path missing_differs steps",
    RiskGroup: "n_rows n_events median times shares at_risk",
    PairEffect: "features points output values",
    Thresholds: "base_rate curve calibration",
    SavedModel: "kind features members is_chosen split_kinds scores",
    Audit: "outcomes n_true signal set_fdr set_recall set_fdr_error set_recall_error",
    Study: "jobs datasets references title commands config versions published notes id "
    "further_metrics",
}
#: The keys that format 3 adds, each with the stored value that an earlier file is read as having.
_ADDED: Mapping[type, Stored] = {
    Roles: {"interactions": None},
    Record: {
        "cpu_seconds": None,
        "peak_memory_mb": None,
        "true_pairs": None,
        "seeks_interactions": False,
        "exposure": None,
        "cv_rows": None,
        "cv_predictions": None,
        "q_values": None,
    },
    Cell: {},
    DatasetInfo: {
        "decisions": [],
        "pos_label": "",
        "is_sparse": False,
    },
    Explanation: {"saved": None},
    Finding: {},
}


def write_record(record: Record) -> Stored:
    return {"format": RECORD_FORMAT} | {key: getattr(record, key) for key in _keys(Record)}


def read_record(stored: Stored) -> Record:
    record = _read(Record, migrate(stored, RECORD_FORMAT, RECORD_STEPS), task=as_task)
    if len(record.y_test) != len(record.test_rows) or not record.features:
        raise ValueError("The record is not whole.")
    return record


def write_study(study: Study) -> Stored:
    return {"format": STUDY_FORMAT, **to_plain(study)}


def read_study(stored: Stored) -> Study:
    return _read(
        Study,
        migrate(stored, STUDY_FORMAT, STUDY_STEPS),
        jobs=lambda jobs: [_read_job(job) for job in jobs],
        references=_values(_read_job),
        datasets=_values(_read_dataset),
        published=lambda figures: [_read(Published, figure) for figure in figures],
        further_metrics=_values(lambda metric: _read(Metric, metric, bounds=tuple)),
    )


def read_cell(stored: Stored) -> Cell:
    return _read(Cell, stored, selected=np.array, scores=np.array, extras=_values(np.array))


def read_explanation(stored: Stored) -> Explanation:
    def effects(rows: list[Stored]) -> list[Effect]:
        return [_read(Effect, row) for row in rows]

    return _read(
        Explanation,
        stored,
        findings=lambda findings: [_read(Finding, each) for each in findings],
        regression=lambda info: _read(RegressionInfo, info),
        effects=effects,
        subgroups=effects,
        curves=_values(lambda curve: _read(EffectCurve, curve)),
        pairs=lambda pairs: [_read(PairEffect, pair) for pair in pairs],
        thresholds=lambda thresholds: _read(Thresholds, thresholds),
        risk_groups=lambda groups: [_read(RiskGroup, group) for group in groups],
        saved=lambda saved: _read(SavedModel, saved),
        audit=lambda audit: _read(Audit, audit),
    )


def to_plain(value: Any) -> Any:
    """What JSON can hold."""
    if type(value) in _KEYS:
        return {key: to_plain(getattr(value, key)) for key in _keys(type(value))}
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else repr(value)


def _keys(kind: type) -> list[str]:
    return [*_KEYS[kind].split(), *_ADDED.get(kind, {})]


def _read(kind: type, stored: Stored, **convert: Callable[[Any], Any]) -> Any:
    filled = copy.deepcopy(_ADDED.get(kind, {})) | stored
    values = {key: filled[key] for key in _keys(kind)}
    return kind(**values | {k: f(values[k]) for k, f in convert.items() if values[k] is not None})


def _values(convert: Callable[[Any], Any]) -> Callable[[Stored], Stored]:
    return lambda stored: {key: convert(value) for key, value in stored.items()}


def _read_dataset(stored: Stored) -> DatasetInfo:
    return _read(
        DatasetInfo,
        stored,
        roles=lambda roles: _read(Roles, roles),
        decisions=lambda decisions: [_read(Decision, each) for each in decisions],
    )


def _read_job(stored: Stored) -> Job:
    return _read(
        Job,
        stored,
        method=lambda variant: _read(Variant, variant),
        dataset=lambda variant: _read(Variant, variant),
        cells=lambda cells: [read_cell(cell) for cell in cells],
        explanation=read_explanation,
    )
