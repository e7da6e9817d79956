"""How well the procedure behind an answer predicts, and a paragraph that describes it."""

from collections.abc import Iterator, Mapping, Sequence

from benchbed.analysis.answer import Answer
from benchbed.analysis.jobs import JobResult
from benchbed.report.answer.findings import candidates, table_name
from benchbed.report.answer.model import method_sentence, reference_sentence
from benchbed.report.answer.vocabulary import Vocabulary, amounts, short_labels
from benchbed.report.document import Table
from benchbed.report.wording import count, percent
from benchbed.results.explanation import COVERAGE, RiskGroup, Thresholds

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


def thresholds_table(thresholds: Thresholds, words: Vocabulary) -> Table:
    rows = [[*map(percent, row)] for row in thresholds.curve if row[0] in _ROUND_THRESHOLDS]
    caption = (
        f"Flagging each held-out row for which {words.subject()} reaches a threshold. Precision "
        "is the share of the flagged rows that are so, and recall the share of all such rows that "
        f"is flagged. They are {percent(thresholds.base_rate)} of the rows."
    )
    header = ("Threshold", "Rows flagged", "Precision", "Recall")
    return Table("thresholds", caption, header, rows, text_columns=())


def classes_table(words: Vocabulary) -> Table | None:
    if not (by_class := words.explanation.by_class):
        return None
    labels, shares = short_labels(by_class, 44), words.info.class_shares
    rows = [
        [
            labels[name],
            *("" if x is None else percent(x) for x in (shares.get(name), recall, precision)),
            "" if auc is None else f"{auc:.3f}",
        ]
        for name, (recall, precision, auc) in by_class.items()
    ]
    caption = (
        "Each class in the held-out rows. Recall is the share of its rows that are predicted as "
        "it, and precision the share of those predictions that are right. AUC is against the rest."
    )
    header = "Class", "Rows", "Recall", "Precision", "AUC"
    return Table("classes", caption, header, rows if words.info.task.is_ordered else sorted(rows))


def group_names(groups: Sequence[RiskGroup]) -> list[str]:
    return ["Low risk", *["Middle risk"] * (len(groups) - 2), "High risk"]


def risk_table(groups: Sequence[RiskGroup]) -> Table:
    rows = [
        (
            name,
            f"{group.n_events:,}",
            "not reached" if group.median is None else amounts([group.median])[0],
            f"{group.n_rows:,}",
            *(f"{int(n):,}" for _, n in group.at_risk[1:]),
        )
        for name, group in zip(group_names(groups), groups, strict=True)
    ]
    caption = (
        "The groups of held-out risk, and their numbers at risk: the rows still followed at each "
        "time. The median is the time at which a group's curve reaches 50%."
    )
    times = [f"At {time}" for time in amounts([time for time, _ in groups[0].at_risk[1:]])]
    return Table("risk-groups", caption, ("Group", "Events", "Median", "Rows", *times), rows)


def method_paragraph(answer: Answer, result: JobResult, versions: Mapping[str, str]) -> str:
    """To adapt for a paper."""
    info, explanation, words = result.info, answer.explanation, Vocabulary.of(answer)
    tool = f"benchbed {versions.get('benchbed', '')}".strip()
    parts = [
        f"We related {words.name(info.target)} to {candidates(info)} in "
        f"{count(info.n_rows, 'row')} of {table_name(answer)}, as {info.task.label}, with {tool}.",
        *_design_sentences(words),
    ]
    if explanation is None:
        parts.append(f"We report the columns that {result.method} chose in most splits.")
    elif explanation.by_importance:
        parts.append(
            f"We fitted {result.method} on all columns, and report those of its likeliest that "
            "added to a regression after Bonferroni's correction."
        )
    else:
        parts.append(f"Columns were selected by one fit of {result.method} on all rows.")
    if rate := result.job.config.get("method", {}).get("fdr"):
        parts.append(f"The requested false discovery rate was {rate}.")
    if any(len(finding.features) > 1 for finding in answer.findings):
        parts.append("Columns that could not be told apart are reported as one finding.")
    parts += _regression_sentences(words)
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


def _regression_sentences(words: Vocabulary) -> Iterator[str]:
    info, explanation, task = words.info, words.explanation, words.info.task
    if (regression := explanation.regression) is None or not explanation.effects:
        return
    rows = f" in a sample of {regression.n_rows:,} rows" if regression.n_rows < info.n_rows else ""
    ties = ", with Efron's method for tied times" if task.is_censored else ""
    yield (
        f"Effects are from one {words.model} on {words.held}{rows}{ties}. Splines, "
        "steps and interactions were added where score tests supported them."
    )
    if any(effect.role == "covariate" and effect.shape for effect in explanation.effects):
        yield "Numeric covariates always entered as splines."
    if any(effect.scope == "within" for effect in explanation.effects):
        yield "Each column was split into its group's mean and its deviation from that."
    if "order" in info.design:
        yield "A trend and a season were held if the residuals showed them."
    if regression.n_outliers:
        yield f"{count(regression.n_outliers, 'row')} with outlying residuals got less weight."
    yield (
        f"The {COVERAGE:.0%} intervals use robust standard errors, and do not allow for the "
        "selection, which used the same rows."
    )
    if explanation.explained is not None:
        yield (
            f"A finding's importance is the cross-validated {words.score} that the regression "
            "loses when it is fitted again without it."
        )


def _design_sentences(words: Vocabulary) -> Iterator[str]:
    info = words.info
    by = {part: f" by {name}" if name else "" for part, name in info.design.items()}
    if info.n_events is not None:
        censored = percent(1 - info.n_events / info.n_rows)
        yield f"There were {count(info.n_events, 'event')}; {censored} of the times were censored."
    if info.adjust:
        yield f"Every model was adjusted for {words.names(info.adjust, 20)}."
    if "exposure" in by:
        yield f"The logarithm of {info.design['exposure'] or 'the exposure'} was the offset."
    if "weights" in by:
        yield f"Rows were weighted{by['weights']} in fits, scores and intervals."
    if "order" in by:
        yield f"Rows were ordered{by['order']}, and models were tested on later rows only."
    if "groups" in by:
        yield f"Rows were grouped{by['groups']}, and intervals count a group as one observation."
    elif "order" in by:
        yield "Intervals count a stretch of time as one observation."
