"""How well the procedure behind an answer predicts, and a paragraph that describes it."""

from collections.abc import Iterator, Mapping

from benchbed.analysis.answer import Answer
from benchbed.analysis.jobs import JobResult
from benchbed.report.document import Table
from benchbed.report.outputs import OutputWords
from benchbed.report.sections.answer import table_name
from benchbed.report.sections.scores import entry
from benchbed.report.wording import capital, count, listing, number, percent
from benchbed.results.explanation import COVERAGE, Thresholds

_ROUND_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def prediction_table(result: JobResult, reference: JobResult) -> Table:
    rows = [
        (
            capital(metric.label),
            entry(result, metric.name),
            entry(reference, metric.name),
            number(result.guessing(metric.name), metric),
        )
        for metric in map(result.metric, result.values)
        if metric.kind == "prediction"
    ]
    caption = (
        f"Prediction of held-out rows: mean ± standard deviation over splits. {result.method} "
        "starts anew in each split, so this measures the procedure, not one choice of columns."
    )
    return Table("prediction", caption, ("Metric", result.method, "Reference", "Guessing"), rows)


def context_sentences(answer: Answer, result: JobResult) -> Iterator[str]:
    if models := answer.reference_models:
        won = listing(f"{kind} in {count(n, 'split')}" for kind, n in models.items())
        yield (
            "The reference uses all columns. It is the best of a linear model, an SVM and "
            f"boosting, chosen within each split's training rows: {won}."
        )
    if (rare := result.rare_class) is not None:
        yield (
            f"Only {percent(result.info.class_shares[rare])} of the rows have {result.info.target} "
            f"= {rare}, so accuracy says little: guessing scores well too. Methods are ranked by "
            f"{result.metric(result.score_metric).label}."
        )
    if "stability" in result.means:
        yield (
            f"The selections of the splits have a stability of {result.means['stability']:z.2f}. "
            "That is 1 if they are all the same, and about 0 if they are random. A swap within "
            "a finding counts as a change."
        )


def thresholds_table(thresholds: Thresholds, words: OutputWords) -> Table:
    rows = [[*map(percent, row)] for row in thresholds.curve if row[0] in _ROUND_THRESHOLDS]
    caption = (
        f"Flagging each held-out row for which {words.subject()} reaches a threshold. Precision "
        "is the share of the flagged rows that are so, and recall the share of all such rows that "
        f"is flagged. They are {percent(thresholds.base_rate)} of the rows."
    )
    header = ("Threshold", "Rows flagged", "Precision", "Recall")
    return Table("thresholds", caption, header, rows, text_columns=())


def method_paragraph(answer: Answer, result: JobResult, versions: Mapping[str, str]) -> str:
    """To adapt for a paper."""
    info, explanation = result.info, answer.explanation
    tool = f"benchbed {versions.get('benchbed', '')}".strip()
    parts = [
        f"We related {info.target} to {count(len(info.features), 'column')} in "
        f"{count(info.n_rows, 'row')} of {table_name(answer)}, as {info.task.label}, with {tool}."
    ]
    if explanation is None:
        parts.append(f"We report the columns that {result.method} chose in most splits.")
    elif explanation.by_importance:
        parts.append(
            f"We fitted {result.method} on all columns, and report those whose importance was "
            "above 0 after Bonferroni's correction."
        )
    else:
        parts.append(f"Columns were selected by one fit of {result.method} on all rows.")
    if rate := result.job.config.get("method", {}).get("fdr"):
        parts.append(f"The requested false discovery rate was {rate}.")
    if any(len(finding.features) > 1 for finding in answer.findings):
        parts.append("Columns that could not be told apart are reported as one finding.")
    if explanation is not None and explanation.explained is not None:
        parts.append(
            f"A finding's importance is the cross-validated {OutputWords(info, explanation).score} "
            "lost when its values are replaced by those of rows that are alike in the other "
            "findings. Effects are accumulated local effects of the cross-validated models. The "
            f"{COVERAGE:.0%} intervals and bands do not allow for the selection, which used the "
            "same rows."
        )
    if n_test := result.means.get("n_test"):
        share = n_test / (n_test + result.means["n_train"])
        parts.append(
            "To measure prediction, the whole procedure, selection included, was repeated on "
            f"{count(len(result.cells), 'split')} with {share:.0%} of the rows held out."
        )
    if answer.predicts is not None:
        parts.append("Scores were compared by Nadeau and Bengio's corrected t-test.")
    if answer.reference_models:
        parts.append(
            "The reference was the best of a linear model, an SVM and boosting on all columns, "
            "chosen within the training rows."
        )
    return " ".join(parts)
