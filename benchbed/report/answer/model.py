"""How well the method, the reference and the saved model predict, and what that model is."""

from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

from benchbed.analysis.answer import Answer
from benchbed.analysis.jobs import JobResult
from benchbed.analysis.statistics.intervals import estimate, standard_deviation
from benchbed.metrics import Metric
from benchbed.report.answer.findings import scope
from benchbed.report.answer.vocabulary import Vocabulary
from benchbed.report.document import Entry, Table
from benchbed.report.sections.scores import entry
from benchbed.report.wording import capital, count, level, listing, number, percent
from benchbed.results.explanation import ModelKind, SavedModel

_KINDS: Mapping[ModelKind, str] = {
    "findings": "the findings",
    "panel": "a panel",
    "all_columns": "all columns",
}
_REASONS: Mapping[ModelKind, str] = {
    "findings": "A model on all columns was not clearly better.",
    "panel": "A model on all columns was not clearly better than this panel.",
    "all_columns": "The smaller models that were tried predicted clearly worse.",
}
_LEARNERS = "ridge regression, a kernel model, extra trees and boosting"
_SPARSE_LEARNERS = "ridge regression and boosting, on up to 5,000 screened columns"
#: A model that needs more columns than this has them listed in summary.json alone.
_NAMED_COLUMNS = 50


def _saved(answer: Answer) -> SavedModel | None:
    return answer.explanation.saved if answer.explanation else None


def _scores(saved: SavedModel, metric: str) -> list[float]:
    return [each[metric] for each in saved.scores.values() if metric in each]


def prediction_table(answer: Answer, result: JobResult) -> Table:
    def mean_and_spread(scores: list[float], metric: Metric) -> Entry:
        mean = fmean(scores) if scores else None
        return Entry(number(mean, metric), number(standard_deviation(scores), metric))

    metrics = [each for each in map(result.metric, result.values) if each.kind == "prediction"]
    columns: dict[str, list[Entry]] = {
        result.method: [entry(result, each.name) for each in metrics],
        "Reference": [entry(answer.reference, each.name) for each in metrics],
    }
    caption = (
        f"Prediction of held-out rows{scope(result.info)}: mean ± standard deviation over splits. "
        f"{result.method} starts anew in each split, so this measures the procedure, not one "
        "choice of columns."
    )
    if (saved := _saved(answer)) and saved.scores:
        scores = (mean_and_spread(_scores(saved, each.name), each) for each in metrics)
        columns = {"Saved model": list(scores), **columns}
        caption += " The saved model, too, is chosen anew in each."
    if alone := answer.adjusted_alone:
        columns["Adjusted only"] = [
            mean_and_spread(list(alone.get(each.name, {}).values()), each) for each in metrics
        ]
        covariates = Vocabulary.of(answer).names(result.info.adjust)
        caption += f" Adjusted only is the reference on {covariates} alone."
    columns["Guessing"] = [Entry(number(result.guessing(each.name), each)) for each in metrics]
    labels = [capital(each.label) for each in metrics]
    rows = list(zip(labels, *columns.values(), strict=True))
    return Table("prediction", caption, ["Metric", *columns], rows)


def saved_sentence(answer: Answer, alpha: float) -> str | None:
    """What the saved model reads, and the held-out score of its procedure."""
    if (saved := _saved(answer)) is None or (result := answer.result) is None:
        return None
    if not saved.features:
        return "The saved model reads no column, so it gives every row the same prediction."
    what = _KINDS[saved.kind]
    if result.info.adjust and saved.kind != "all_columns":
        is_alone = set(saved.features) <= set(result.info.adjust)
        what = "the covariates" if is_alone else f"{what} and the covariates"
    if saved.kind == "all_columns" and len(saved.features) < len(result.info.features):
        what = "those that screening kept of all columns"
    text = f"The saved model reads {what} ({count(len(saved.features), 'column')})"
    if not (scores := _scores(saved, answer.metric)):
        return f"{text}."
    metric = result.metric(answer.metric)
    text += f", and its procedure scores {metric.label} {number(fmean(scores), metric)}"
    if found := estimate(scores, result.split_correlation):
        low, high = (number(end, metric) for end in found.interval(alpha, metric.bounds))
        text += f" ({level(alpha)} interval {low} to {high})"
    return f"{text} on held-out rows{scope(result.info)}."


def model_sentences(answer: Answer, result: JobResult, file: str, alpha: float) -> Iterator[str]:
    """`file` is its name in the result folder, or is empty."""
    if saved := _saved(answer):
        yield " ".join([saved_sentence(answer, alpha) or "", *_description(saved, result)])
        if 0 < len(saved.features) <= _NAMED_COLUMNS:
            yield f"It needs {Vocabulary.of(answer).names(saved.features, _NAMED_COLUMNS)}."
        elif 0 < len(saved.features) < len(result.info.features):
            yield "summary.json lists the columns that it needs."
    if file:
        yield (
            f"The model, fitted on all rows, is {file} in this report's folder. To apply it to "
            f"new rows: benchbed predict {file} NEW.csv out=predictions.csv. To score it on new "
            f"rows that hold the outcome: benchbed validate {file} NEW.csv"
        )


def _description(saved: SavedModel, result: JobResult) -> Iterator[str]:
    if not saved.is_chosen:
        return
    yield _REASONS[saved.kind]
    if len(saved.members) > 1:
        shares = (f"{name} ({percent(share)})" for name, share in saved.members.items())
        yield f"It combines {listing(shares)}."
    elif saved.features:
        yield f"It is {next(iter(saved.members), f'the model of {result.method}')}."
    if saved.split_kinds:
        chose = (f"{_KINDS[kind]} in {n:,}" for kind, n in saved.split_kinds.items())
        total = count(sum(saved.split_kinds.values()), "split")
        yield f"Over the {total}, the choice was {listing(chose)}."
    if saved.kind != "findings":
        yield (
            "That it reads a column does not show that the column matters. "
            "dataset.model=findings saves the model of the findings alone."
        )


def saved_summary(answer: Answer) -> dict[str, Any] | None:
    """For summary.json."""
    if (saved := _saved(answer)) is None:
        return None
    names = dict.fromkeys(name for each in saved.scores.values() for name in each)
    return {
        "kind": saved.kind,
        "columns": list(saved.features),
        "members": dict(saved.members),
        "split_kinds": dict(saved.split_kinds),
        "scores": {name: fmean(_scores(saved, name)) for name in names},
    }


def _learners(answer: Answer) -> str:
    return _SPARSE_LEARNERS if answer.reference.info.is_sparse else _LEARNERS


def reference_sentence(answer: Answer) -> str | None:
    if not (models := answer.reference_models):
        return None
    won = listing(f"{kind} in {count(n, 'split')}" for kind, n in models.items())
    if _saved(answer) is None:  # It may be an earlier release's, of other kinds of model.
        return f"The reference uses all columns. It was {won}."
    return (
        f"The reference may use any column. It combines {_learners(answer)}, with shares chosen "
        f"within each split's training rows. The largest went to {won}."
    )


def method_sentence(answer: Answer) -> str:
    """For the paragraph that describes the analysis. Empty if there was no reference."""
    if not answer.reference_models:
        return ""
    if (saved := _saved(answer)) is None:
        return "The reference was a model on all columns, chosen within the training rows."
    text = (
        f"The reference on all columns stacked {_learners(answer)}, by cross-validation within "
        "the training rows."
    )
    if saved.is_chosen:
        text += (
            " The final model was the smallest, of those on the findings, on a panel and on all "
            "columns, that was not clearly worse than the reference in that cross-validation."
        )
    return text
