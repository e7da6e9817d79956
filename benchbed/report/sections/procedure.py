"""How well the procedure behind an answer predicts, and a paragraph that describes it."""

from collections.abc import Iterator, Mapping

from benchbed.analysis.answer import Answer
from benchbed.analysis.jobs import JobResult
from benchbed.report.document import Table
from benchbed.report.outputs import OutputWords
from benchbed.report.sections.answer import candidates, table_name
from benchbed.report.sections.model import method_sentence, reference_sentence
from benchbed.report.wording import count, listing, percent
from benchbed.results.explanation import COVERAGE, Thresholds
from benchbed.results.study import DatasetInfo

_ROUND_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def context_sentences(answer: Answer, result: JobResult) -> Iterator[str]:
    if sentence := reference_sentence(answer):
        yield sentence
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
        f"We related {info.target} to {candidates(info)} in {count(info.n_rows, 'row')} of "
        f"{table_name(answer)}, as {info.task.label}, with {tool}.",
        *_design_sentences(info),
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
    if any(finding.hazard_ratios for finding in answer.findings):
        parts.append("Hazard ratios are from one Cox model, with Efron's method for tied times.")
    if n_test := result.means.get("n_test"):
        tested = f"with {n_test / (n_test + result.means['n_train']):.0%} of the rows held out"
        if "order" in info.design:
            tested = f"that each tested {n_test / info.n_rows:.0%} of the rows on earlier ones"
        parts.append(
            "To measure prediction, the whole procedure, selection included, was repeated on "
            f"{count(len(result.cells), 'split')} {tested}."
        )
    if answer.predicts is not None:
        parts.append("Scores were compared by Nadeau and Bengio's corrected t-test.")
    parts.append(method_sentence(answer))
    return " ".join(filter(None, parts))


def _design_sentences(info: DatasetInfo) -> Iterator[str]:
    by = {part: f" by {name}" if name else "" for part, name in info.design.items()}
    if info.n_events is not None:
        censored = percent(1 - info.n_events / info.n_rows)
        yield f"There were {count(info.n_events, 'event')}; {censored} of the times were censored."
    if info.adjust:
        yield f"Every model was adjusted for {listing(info.adjust, 20)}."
    if "weights" in by:
        yield f"Rows were weighted{by['weights']} in fits, scores and intervals."
    if "order" in by:
        yield f"Rows were ordered{by['order']}, and models were tested on later rows only."
    if "groups" in by:
        yield f"Rows were grouped{by['groups']}, and intervals count a group as one observation."
    elif "order" in by:
        yield "Intervals count a stretch of time as one observation."
