"""The answer to "which of my columns matter?", in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchbed.report.digest import Digest, Outcome
from benchbed.report.document import Entry, Finding, Table
from benchbed.report.metric_tables import entry
from benchbed.report.selections import interaction_sentences
from benchbed.report.wording import capital, count, listing, metric_name, number, task_name

MAX_ROWS = 25


@dataclass(frozen=True)
class Family:
    """A column and its near-duplicates, which split their votes."""

    name: str
    others: Sequence[str]
    #: The splits that chose any member.
    votes: int
    #: The splits that chose the named one.
    own_votes: int


def families(outcome: Outcome) -> list[Family]:
    """Most often chosen first. A column joins the family of its most chosen near-duplicate."""
    names = outcome.info.features
    position = {name: at for at, name in enumerate(names)}
    selections = [cell.selected for cell in outcome.cells if cell.selected is not None]
    taken: set[str] = set()
    found = []
    for at in outcome.chosen:
        if names[at] in taken:
            continue
        twins = outcome.info.interchangeable.get(names[at], ())
        others = [name for name in twins if name not in taken and name != names[at]]
        taken.update([names[at], *others])
        members = [at, *(position[name] for name in others)]
        votes = sum(bool(selected[members].any()) for selected in selections)
        own_votes = sum(bool(selected[at]) for selected in selections)
        found.append(Family(names[at], others, votes, own_votes))
    return sorted(found, key=lambda family: -family.votes)


def answer(found: Digest, dataset: str) -> list[Finding | Table]:
    """The finding for an analyst's table, then the tables behind it."""
    reference = found.references[dataset]
    candidates = [o for o in found.by_dataset.get(dataset, {}).values() if o.cells]
    if not candidates:
        return [Finding(f"There is no answer for {dataset}: no split succeeded.")]
    candidates = [outcome for outcome in candidates if outcome.selects] or candidates
    metric = _evidence(candidates[0])
    outcome = max(candidates, key=lambda o: (o.complete, o.means.get(metric, float("-inf"))))

    info, n_splits = outcome.info, len(outcome.cells)
    groups = families(outcome)
    steady = [family for family in groups if 2 * family.votes > n_splits]
    predicts = _beats_guessing(outcome, metric, found.alpha)
    all_predict = _beats_guessing(reference, _evidence(reference), found.alpha)
    details = [
        f"The task is {task_name(info)}: predicting {info.target} from "
        f"{count(len(info.features), 'column')} in {count(info.n_rows, 'row')}. "
        f"{outcome.method} was fitted on {count(n_splits, 'split')} of the rows."
    ]
    if len(candidates) > 1:
        details.append(
            f"It scored best of the {len(candidates)} methods here, which flatters it a little."
        )
    details += _prediction(outcome, reference, metric, predicts, found.alpha)

    blocks: list[Finding | Table] = []
    if predicts is not False and groups:
        details += [
            f"{family.name} is interchangeable with {listing(family.others, 5)}: they carry "
            "nearly the same values, so any one will do."
            for family in steady
            if family.others
        ][:5]
        details += interaction_sentences(outcome)
        blocks.append(_columns_table(groups, n_splits))
    elif groups:
        details.append("Columns that were chosen anyway are listed in features.csv.")
    if metric in outcome.means:
        blocks.append(_prediction_table(outcome, reference))
    return [Finding(_headline(outcome, steady, predicts, all_predict), details), *blocks]


def _headline(
    outcome: Outcome, steady: Sequence[Family], predicts: bool | None, all_predict: bool | None
) -> str:
    target = outcome.info.target
    if not outcome.selects:
        return (
            f"{outcome.method} uses every column, so it cannot say which matter for {target}. "
            "Choose a method that selects."
        )
    if predicts is False or not outcome.chosen:
        if all_predict:
            return (
                f"{outcome.method} found no columns that predict {target}, yet all columns "
                "together do. Try another method."
            )
        return f"Nothing matters for {target}, as far as these rows can show."
    if not steady:
        return f"No column was chosen for {target} in more than half of the splits."
    names = listing((family.name for family in steady), 10)
    if predicts is None:
        return f"{outcome.method} chose {count(len(steady), 'column')} for {target}: {names}."
    verb = "matters" if len(steady) == 1 else "matter"
    total = count(len(outcome.info.features), "column")
    return f"{len(steady):,} of {total} {verb} for {target}: {names}."


def _evidence(outcome: Outcome) -> str:
    """With a rare class, useful columns can leave accuracy at the majority's share."""
    for metric in ("r2", "auc", "balanced_accuracy"):
        if outcome.guessing(metric) is not None:
            return metric
    return "r2" if outcome.info.task == "regression" else "accuracy"


def _beats_guessing(outcome: Outcome, metric: str, alpha: float) -> bool | None:
    """A one-sided test over the splits; None where they allow none."""
    guess = outcome.guessing(metric)
    if guess is None:
        return None
    guesses = dict.fromkeys(outcome.values[metric], guess)
    if metric in ("accuracy", "r2"):
        guesses = outcome.values["baseline"]
    lead = outcome.lead_over(guesses, metric)
    return None if lead is None else lead.mean > 0 and lead.p_value / 2 <= alpha


def _prediction(
    outcome: Outcome, reference: Outcome, metric: str, predicts: bool | None, alpha: float
) -> list[str]:
    if metric not in outcome.means:
        return ["No rows were held out, so whether these columns predict anything is untested."]
    subject = "The chosen columns" if outcome.selects else "The columns"
    scores = f"{metric_name(metric)} {number(outcome.means[metric])} on held-out rows"
    if (guess := outcome.guessing(metric)) is not None:
        scores += f", against {number(guess)} for guessing"
    claim = {
        True: "predict better than guessing:",
        False: "were not shown to predict better than guessing:",
        None: "score",
    }[predicts]
    sentences = [f"{subject} {claim} {scores}."]
    if predicts is None:
        sentences.append("One test set is too little to tell that from luck.")
    if metric in reference.means:
        sentence = f"All columns together score {number(reference.means[metric])}"
        lead = outcome.lead_over(reference.values[metric], metric)
        if lead is not None and lead.p_value <= alpha:
            sentence += ", which is worse" if lead.mean > 0 else ", which is better"
        elif lead is not None:
            sentence += "; no difference from that was shown"
        sentences.append(f"{sentence}.")
    return sentences


def _columns_table(groups: Sequence[Family], n_splits: int) -> Table:
    twins = any(family.others for family in groups[:MAX_ROWS])
    rows = []
    for family in groups[:MAX_ROWS]:
        row: list[Entry | str] = [
            Entry(family.name, strong=2 * family.votes > n_splits),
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
    if len(groups) > MAX_ROWS:
        caption += f" features.csv has {len(groups) - MAX_ROWS:,} more."
    return Table("columns", caption, header, rows, text_columns=(0, 3))


def _prediction_table(outcome: Outcome, reference: Outcome) -> Table:
    metrics = [
        metric
        for metric in ("accuracy", "balanced_accuracy", "auc", "r2", "rmse")
        if metric in outcome.means
    ]
    own = "Chosen columns" if outcome.selects else outcome.method
    rows: list[list[Entry | str]] = [
        [own, *(entry(outcome, metric) for metric in metrics)],
        ["All columns", *(entry(reference, metric) for metric in metrics)],
        ["Guessing", *(number(outcome.guessing(metric)) for metric in metrics)],
    ]
    caption = (
        "Prediction on held-out rows: mean ± standard deviation over splits. Columns are chosen "
        "anew inside each split."
    )
    return Table("prediction", caption, ["", *(capital(metric_name(m)) for m in metrics)], rows)
