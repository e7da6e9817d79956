"""The answer to "which of my columns matter?", in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchbed.analysis.study import Analysis, JobSummary
from benchbed.report.document import Entry, Finding, Table
from benchbed.report.sections.features import interaction_sentences
from benchbed.report.sections.scores import entry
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


def families(outcome: JobSummary) -> list[Family]:
    """Most often chosen first. A column joins the family of its most chosen near-duplicate.

    Two that are mostly chosen together stay apart: their small difference may be what matters.
    """
    names = outcome.info.features
    position = {name: at for at, name in enumerate(names)}
    selections = [cell.selected for cell in outcome.cells if cell.selected is not None]
    taken: set[str] = set()
    found = []
    for at in outcome.chosen:
        if names[at] in taken:
            continue
        twins = outcome.info.interchangeable.get(names[at], ())
        apart = {names[at], *taken, *_chosen_with(outcome, names[at])}
        others = [name for name in twins if name not in apart]
        taken.update([names[at], *others])
        members = [at, *(position[name] for name in others)]
        votes = sum(bool(selected[members].any()) for selected in selections)
        own_votes = sum(bool(selected[at]) for selected in selections)
        found.append(Family(names[at], others, votes, own_votes))
    return sorted(found, key=lambda family: -family.votes)


def _chosen_with(outcome: JobSummary, name: str) -> list[str]:
    """Its near-duplicates that more than half of the splits chose beside it."""
    at = outcome.info.features.index
    selections = [cell.selected for cell in outcome.cells if cell.selected is not None]
    return [
        twin
        for twin in outcome.info.interchangeable.get(name, ())
        if 2 * sum(bool(each[at(name)] and each[at(twin)]) for each in selections) > len(selections)
    ]


def _twin_sentences(outcome: JobSummary, steady: Sequence[Family]) -> list[str]:
    sentences, told = [], set()
    for family in steady:
        if family.others:
            sentences.append(
                f"{family.name} is interchangeable with {listing(family.others, 5)}: they carry "
                "nearly the same values, so any one will do."
            )
        if family.name not in told and (beside := _chosen_with(outcome, family.name)):
            told.update(beside)
            sentences.append(
                f"{listing([family.name, *beside], 5)} carry nearly the same values, yet were "
                "chosen together. They are interchangeable unless their difference matters: "
                "dataset.drop can test that."
            )
    return sentences[:5]


def _spokesman(candidates: Sequence[JobSummary], margin: float) -> JobSummary:
    """Of the methods that score within `margin` of the best, the one with the fewest columns."""
    for preferred in (lambda o: o.selects, _sets_its_own_size, lambda o: o.complete):
        candidates = list(filter(preferred, candidates)) or candidates
    metric = _usual_metric(candidates[0])
    scores = {outcome: outcome.means.get(metric, float("-inf")) for outcome in candidates}
    near = [outcome for outcome in candidates if scores[outcome] >= max(scores.values()) - margin]
    return min(near, key=lambda outcome: (outcome.frequencies.sum(), -scores[outcome]))


def _sets_its_own_size(outcome: JobSummary) -> bool:
    given = outcome.job.config.get("method", {}).get("features_from")
    return "top_k" not in outcome.means and not given


def answer(found: Analysis, dataset: str) -> list[Finding | Table]:
    """The finding for an analyst's table, then the tables behind it."""
    reference = found.references[dataset]
    candidates = [o for o in found.by_dataset.get(dataset, {}).values() if o.cells]
    if not candidates:
        return [Finding(f"There is no answer for {dataset}: no split succeeded.")]
    outcome = _spokesman(candidates, found.margin)

    info, n_splits = outcome.info, len(outcome.cells)
    groups = families(outcome)
    steady = [family for family in groups if 2 * family.votes > n_splits]
    metric, predicts = _evidence(outcome, found.alpha)
    # A second chance to find a signal, so it is held to a stricter level.
    all_predict = _evidence(reference, found.alpha / 2)[1]
    details = [
        f"The task is {task_name(info)}: predicting {info.target} from "
        f"{count(len(info.features), 'column')} in {count(info.n_rows, 'row')}. "
        f"{outcome.method} was fitted on {count(n_splits, 'split')} of the rows."
    ]
    if len(candidates) > 1:
        details.append(
            f"Of the {len(candidates)} methods here, it is the sparsest among those that scored "
            "best, which flatters it a little."
        )
    details += _prediction(outcome, reference, metric, predicts, found.alpha)

    blocks: list[Finding | Table] = []
    if predicts is not False and groups:
        details += _twin_sentences(outcome, steady)
        details += interaction_sentences(outcome)
        blocks.append(_columns_table(groups, n_splits))
    elif groups:
        details.append("Columns that were chosen anyway are listed in features.csv.")
    if metric in outcome.means:
        blocks.append(_prediction_table(outcome, reference))
    headline = _headline(outcome, steady, predicts, all_predict)
    which = f"{dataset}: " if len(found.references) > 1 else ""
    return [Finding(which + headline, details), *blocks]


def _headline(
    outcome: JobSummary, steady: Sequence[Family], predicts: bool | None, all_predict: bool | None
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
    chose = f"{outcome.method} chose {count(len(steady), 'column')} for {target}: {names}."
    if "top_k" in outcome.means:
        return f"{chose} It was told how many to keep, so some may not matter."
    if predicts is None:
        return chose
    verb = "matters" if len(steady) == 1 else "matter"
    total = count(len(outcome.info.features), "column")
    return f"{len(steady):,} of {total} {verb} for {target}: {names}."


def _evidence(outcome: JobSummary, alpha: float) -> tuple[str, bool | None]:
    """The metric to judge by, and whether it shows that the columns predict."""
    metric = _usual_metric(outcome)
    if "spearman" not in outcome.means:
        return metric, _beats_guessing(outcome, metric, alpha)
    # A few extreme values can hide any signal from R². The two tests share the level.
    predicts = _beats_guessing(outcome, metric, alpha / 2)
    if not predicts and _beats_guessing(outcome, "spearman", alpha / 2):
        return "spearman", True
    return metric, predicts


def _usual_metric(outcome: JobSummary) -> str:
    """With a rare class, useful columns can leave accuracy at the majority's share."""
    for metric in ("r2", "auc", "balanced_accuracy"):
        if outcome.guessing(metric) is not None:
            return metric
    return "r2" if outcome.info.task == "regression" else "accuracy"


def _beats_guessing(outcome: JobSummary, metric: str, alpha: float) -> bool | None:
    """A one-sided test over the splits; None where they allow none."""
    guess = outcome.guessing(metric)
    if guess is None:
        return None
    guesses = dict.fromkeys(outcome.values[metric], guess)
    if metric in ("accuracy", "r2"):
        guesses = outcome.values["baseline"]
    lead = outcome.lead_over(guesses, metric)
    if lead is None:
        return None
    # A perfect score in every split has no spread to test.
    sure = lead.p_value / 2 <= alpha or min(outcome.values[metric].values()) == 1
    return sure and lead.mean > 0 and outcome.means[metric] > 0


def _prediction(
    outcome: JobSummary, reference: JobSummary, metric: str, predicts: bool | None, alpha: float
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
    if metric == "spearman":
        sentences.append("R² does not show it, as happens when a few targets are extreme.")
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


def _prediction_table(outcome: JobSummary, reference: JobSummary) -> Table:
    metrics = [
        metric
        for metric in ("accuracy", "balanced_accuracy", "auc", "r2", "rmse", "spearman")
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
