"""The answer to "which of my columns matter?", in plain words."""

from collections.abc import Iterator, Sequence

from benchbed.analysis.answer import Answer, Family
from benchbed.analysis.jobs import JobResult
from benchbed.report.document import Entry, Finding, Table
from benchbed.report.sections.features import interaction_sentences, set_sentences
from benchbed.report.sections.scores import entry
from benchbed.report.wording import capital, count, listing, number

MAX_ROWS = 25
_HEADLINES = {
    "no_selection": "{method} uses every column, so it cannot say which matter for {target}. "
    "Choose a method that selects.",
    "missed": "{method} found no columns that predict {target}, yet all columns together do. "
    "Try another method.",
    "nothing": "Nothing matters for {target}, as far as these rows can show.",
    "unsteady": "No column was chosen for {target} in more than half of the splits.",
    "given_size": "{method} chose {columns} for {target}: {names}. It was told how many to keep, "
    "so some may not matter.",
    "untested": "{method} chose {columns} for {target}: {names}.",
    "matter": "{n:,} of {total} {matter} for {target}: {names}.",
}
_CLAIMS = {
    True: "predict better than guessing:",
    False: "were not shown to predict better than guessing:",
    None: "score",
}
_ALL_COLUMNS = {
    "better": ", which is better",
    "worse": ", which is worse",
    "undecided": "; no difference from that was shown",
    None: "",
}


def answer_blocks(answer: Answer, named: bool) -> list[Finding | Table]:
    """The finding for a user's table, then the tables behind it."""
    result, dataset, steady = answer.result, answer.reference.dataset, answer.steady
    if result is None:
        return [Finding(f"There is no answer for {dataset}: no split succeeded.")]
    info, total = result.info, count(len(result.info.features), "column")
    headline = _HEADLINES[answer.verdict].format(
        method=result.method,
        target=info.target,
        n=len(steady),
        columns=count(len(steady), "column"),
        names=listing((family.name for family in steady), 10),
        total=total,
        matter="matters" if len(steady) == 1 else "matter",
    )
    details = [
        f"The task is {info.task.label}: predicting {info.target} from {total} in "
        f"{count(info.n_rows, 'row')}. {result.method} was fitted on "
        f"{count(len(result.cells), 'split')} of the rows."
    ]
    if answer.n_candidates > 1:
        details.append(
            f"Of the {answer.n_candidates} methods here, it is the sparsest among those that "
            "scored best, which flatters it a little."
        )
    details += _prediction(answer, result)
    tables = []
    if answer.families and answer.predicts is not False:
        details += [*_twins(steady)][:5] + set_sentences(result) + interaction_sentences(result)
        tables.append(_columns_table(answer.families, len(result.cells)))
    elif answer.families:
        details.append("Columns that were chosen anyway are listed in features.csv.")
    if answer.metric in result.means:
        tables.append(_prediction_table(result, answer.reference))
    return [Finding(f"{dataset}: " * named + headline, details), *tables]


def _twins(steady: Sequence[Family]) -> Iterator[str]:
    told: set[str] = set()
    for family in steady:
        if family.others:
            yield (
                f"{family.name} is interchangeable with {listing(family.others, 5)}: they carry "
                "nearly the same values, so any one will do."
            )
        if family.beside and family.name not in told:
            told.update(family.beside)
            yield (
                f"{listing([family.name, *family.beside], 5)} carry nearly the same values, yet "
                "were chosen together. They are interchangeable unless their difference matters: "
                "dataset.drop can test that."
            )


def _prediction(answer: Answer, result: JobResult) -> Iterator[str]:
    if answer.metric not in result.means:
        yield "No rows were held out, so whether these columns predict anything is untested."
        return
    metric = result.metric(answer.metric)
    subject = "The chosen columns" if result.selects else "The columns"
    scores = f"{metric.label} {number(result.means[metric.name], metric)} on held-out rows"
    if (guess := result.guessing(metric.name)) is not None:
        scores += f", against {number(guess, metric)} for guessing"
    yield f"{subject} {_CLAIMS[answer.predicts]} {scores}."
    if answer.predicts is None:
        yield "One test set is too little to tell that from luck."
    if metric.name == "spearman":
        yield "R² does not show it, as happens when a few targets are extreme."
    if score := number(answer.reference.means.get(metric.name), metric):
        yield f"All columns together score {score}{_ALL_COLUMNS[answer.all_columns]}."


def _columns_table(families: Sequence[Family], n_splits: int) -> Table:
    twins = any(family.others for family in families[:MAX_ROWS])
    rows = []
    for family in families[:MAX_ROWS]:
        row: list[Entry | str] = [
            Entry(family.name, strong=family.steady),
            Entry(f"{family.votes} of {n_splits}", shade=family.votes / n_splits),
        ]
        if twins:
            row += [f"{family.own_votes} of {n_splits}", listing(family.others, 5)]
        rows.append(row)
    caption = (
        "The splits that chose each column; it counts when more than half did. Splits share "
        "rows, so a chance pattern can win votes too."
    )
    header = ["Column", "Chosen in"]
    if twins:
        caption += " Interchangeable columns pool their votes."
        header += ["Itself", "Interchangeable with"]
    if len(families) > MAX_ROWS:
        caption += f" features.csv has {len(families) - MAX_ROWS:,} more."
    return Table("columns", caption, header, rows, text_columns=(0, 3))


def _prediction_table(result: JobResult, reference: JobResult) -> Table:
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
        "Prediction on held-out rows: mean ± standard deviation over splits. Columns are chosen "
        "anew inside each split."
    )
    own = "Chosen columns" if result.selects else result.method
    return Table("prediction", caption, ("Metric", own, "All columns", "Guessing"), rows)
