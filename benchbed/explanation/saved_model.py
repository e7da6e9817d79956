"""The model that is saved: its choice in each split and on all rows, and its calibration."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchbed.data.encoded import Encoded, Schema
from benchbed.design import at_rows
from benchbed.execution import fit
from benchbed.execution.runner import CellTask, Runner
from benchbed.explanation.model_choice import Candidate, ModelChoice
from benchbed.explanation.procedure import ENOUGH_ROWS, HeldOut, Procedure, pooled
from benchbed.metrics import Metric
from benchbed.metrics.scoring import measure
from benchbed.metrics.standard import STANDARD
from benchbed.model import FittedModel, Predictions
from benchbed.record import Record
from benchbed.results.explanation import SavedModel
from benchbed.tasks import censored


class TestedSplit(NamedTuple):
    split: int
    method: Record
    #: None if the reference failed.
    reference: Record | None


def choose_in_split(runner: Runner, job: int, tested: TestedSplit) -> Candidate:
    """As `final_model` chooses on all rows. The split's test rows have no say."""
    request, _ = runner.request(CellTask(job, tested.split))
    is_own = not fit.goes_downstream(tested.method, runner.plan[job].spec.score_with)
    chosen = ModelChoice(request).choose(
        Candidate("findings", tested.method), is_own, tested.reference
    )
    return chosen._replace(fit=None)


def with_split_scores(
    saved: SavedModel, splits: Sequence[int], chosen: Sequence[Candidate], metrics: Iterable[Metric]
) -> SavedModel:
    further = [each for each in metrics if each.kind == "prediction"]
    names = {each.name for each in (*STANDARD.values(), *further) if each.kind == "prediction"}
    scores = {
        str(split): {k: v for k, v in measure(each.record, further)[0].items() if k in names}
        for split, each in zip(splits, chosen, strict=True)
    }
    kinds = Counter(each.kind for each in chosen).most_common()
    return replace(saved, scores=scores, split_kinds=dict(kinds))


def final_model(
    procedure: Procedure, method: fit.Fit, record: Record, held_out: HeldOut | None
) -> tuple[FittedModel, SavedModel]:
    """From the method's fit on all rows. It needs only the features that it reads.

    `held_out` calibrates it: the same procedure's predictions of the splits' test rows.
    """
    data, is_chosen = method.request.data, procedure.spec.dataset.chooses_model
    if is_chosen:
        is_own = not fit.goes_downstream(record, procedure.spec.score_with)
        choice = ModelChoice(method.request, procedure.threads)
        kind, record, fitted = choice.choose(Candidate("findings", record, method), is_own)
        assert fitted is not None
    else:
        kind = "all_columns" if record.selected is None else "findings"
        fitted = procedure.findings_fit(method, record)
    used = procedure.read(record)
    model = fitted.model(empty=not used)
    if data.is_sparse and record.selected is None:
        used = model.taken
    model = model.reading(used, data.values)
    some = np.arange(0, len(data.y), 1 + len(data.y) // ENOUGH_ROWS)
    # The method's folds say nothing of a downstream model.
    inner, tests = _inner(record, data) if is_chosen or fitted is method else None, held_out
    if not used:
        guesses = model.predict_encoded(data.values[some], at_rows(data.design.exposure, some))
        held_out = HeldOut(guesses, data.y[some], some)
    elif held_out is None:
        held_out = inner or procedure.cross_validated(record, data.only(used))
    model = model.calibrated(*held_out, at_rows(data.design.weights, held_out.rows))
    is_stack = is_chosen and fitted is not method
    members = {name: share for name, share in record.tuned.items() if is_stack and name != "model"}
    saved = SavedModel(kind, [data.schema.features[j] for j in used], members, is_chosen)
    return _with_baseline(model, data, some, inner, tests), saved


def _with_baseline(
    model: FittedModel,
    data: Encoded,
    some: np.ndarray,
    inner: HeldOut | None,
    tests: HeldOut | None,
) -> FittedModel:
    """From cross-validated risks, if the model has any, or else from its own for `some` rows."""
    if inner is None:
        return model.with_baseline(data, some, None)
    rows, risks = inner.rows, inner.predictions.values
    if tests is not None:  # The splits' risks are centred. The inner folds show the model's level.
        rows = np.append(rows, tests.rows)
        risks = np.append(risks, tests.predictions.values + risks.mean())
    return model.with_baseline(data, rows, risks)


def _inner(record: Record, data: Encoded) -> HeldOut | None:
    """The model's own cross-validation. The selection and the choice have seen these rows."""
    if not record.cv_rows:
        return None
    rows, expected = np.array(record.cv_rows), np.array(record.cv_predictions)
    if data.schema.task.has_classes:
        return HeldOut(Predictions(expected.argmax(axis=1), expected), data.y[rows], rows)
    exposure = 1 if data.design.exposure is None else data.design.exposure[rows]
    return HeldOut(Predictions(expected[:, 0] * exposure, None), data.y[rows], rows)


def pooled_tests(records: Sequence[Record], schema: Schema) -> HeldOut | None:
    """From the splits that had a model. A generator's draws each code the classes anew."""
    classes, parts, targets, rows = schema.classes, [], [], []
    for record in records:
        if not record.predictions or Procedure.read(record) == []:
            continue
        if sorted(record.classes) != sorted(classes):
            continue
        # Each split gives an even sample of its test rows, if they are more than enough.
        some = slice(None, None, 1 + len(record.test_rows) * min(len(records), 10) // ENOUGH_ROWS)
        values, y = np.array(record.predictions[some]), np.array(record.y_test[some])
        scores = None
        if record.events is not None:
            y = censored(y, record.events[some])
        if classes:
            code = np.array([classes.index(label) for label in record.classes])
            values, y = code[values.astype(int)], code[y.astype(int)]
            if record.class_scores is not None:
                scores = np.array(record.class_scores[some])[:, np.argsort(code)]
        parts.append(Predictions(values, scores))
        targets.append(y)
        rows.append(record.test_rows[some])
    if not parts:
        return None
    return HeldOut(pooled(parts, schema.task), np.concatenate(targets), np.concatenate(rows))
