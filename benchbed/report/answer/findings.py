"""The answer to "which of my columns matter?", in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import atanh, exp
from pathlib import PurePath
from statistics import fmean

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.answer import Answer
from benchbed.analysis.jobs import JobResult
from benchbed.report import document
from benchbed.report.answer.sentences import covariate_sentences, finding_sentences
from benchbed.report.answer.vocabulary import INTERVAL, Vocabulary, short_labels
from benchbed.report.document import Entry, Table
from benchbed.report.wording import count, level, listing, number, percent
from benchbed.results.archive import model_files
from benchbed.results.study import DatasetInfo

_HEADLINES = {
    "no_selection": "{method} uses every column, so it cannot say which matter for {target}. "
    "Choose a method that selects.",
    "missed": "{method} found no columns that predict {target}, yet all columns together do. "
    "Try another method.",
    "nothing": "No column was shown to matter for {target}.",
    "related": "{method} made no finding for {target}, but {related} related to it.",
    "unsteady": "Some columns predict {target}, but these rows are too few to tell which.",
    "unconfirmed": "{method} chose {columns} for {target}{names}. The splits do not confirm "
    "that its choice {predicts}.",
    "given_size": "{method} chose {columns} for {target}{names}. It was told how many to keep, "
    "so some may not matter.",
    "untested": "{method} chose {columns} for {target}{names}.",
    "matter": "{n:,} of {total} {matter} for {target}{names}.",
}
_CLAIMS = {
    True: "predicts better than {}:",
    False: "was not shown to predict better than {}:",
    None: "scores",
}
_ALL_COLUMNS = {
    "better": ", which is higher: other columns, or that kind of model, may add something",
    "worse": ", which is lower, though that compares two models as well as their columns",
    "undecided": "; no difference from that was shown",
    None: "",
}
#: The findings and covariates whose sentences stand under the headline.
FIRST_FINDINGS, FIRST_COVARIATES = 5, 3
#: The most characters of names in the headline.
_HEADLINE_NAMES = 140


def table_name(answer: Answer) -> str:
    """The user's file, or else the data set."""
    path = (answer.result or answer.reference).job.config.get("dataset", {}).get("path")
    return PurePath(path).name if isinstance(path, str) else answer.reference.dataset


def file_names(analysis: Analysis) -> dict[str, str]:
    """By its label, for a user's only table."""
    lone = analysis.answers if len(analysis.answers) == 1 else []
    return {answer.reference.dataset: table_name(answer) for answer in lone}


def candidates(info: DatasetInfo) -> str:
    return count(len(info.features) - len(info.adjust), "column")


def model_file(answer: Answer, analysis: Analysis) -> str:
    """Its name in the result folder; empty if no model was saved."""
    if answer.result is None or answer.explanation is None or answer.explanation.model is None:
        return ""
    return model_files(analysis.study)[answer.result.job]


def answer_headline(answer: Answer, named: bool, alpha: float) -> document.Headline:
    """The headline, and how far the splits bear it out."""
    result, dataset = answer.result, answer.reference.dataset
    if result is None:
        return document.Headline(f"There is no answer for {dataset}: no split succeeded.")
    words, n, related = Vocabulary.of(answer), len(answer.findings), answer.others("related")
    headline = _HEADLINES["related" if related and answer.verdict == "nothing" else answer.verdict]
    headline = headline.format(
        method=result.method,
        target=words.target,
        predicts="adds to the prediction" if result.info.adjust else "predicts",
        n=n,
        columns=count(n, "column"),
        names=_named(words, [finding.features[0] for finding in answer.findings]),
        total=candidates(result.info),
        matter="matters" if n == 1 else "matter",
        related=f"{words.names(related)} {'is' if len(related) == 1 else 'are'}",
    )
    headline = " ".join([headline, *_doubts(answer, words)])
    details = [decision.sentence for decision in result.info.decisions]
    details += finding_sentences(words, 0, FIRST_FINDINGS)
    details += covariate_sentences(words, first_covariates(words))
    if sets := [finding for finding in answer.findings if len(finding.features) > 1]:
        which = f"{count(len(sets), 'finding')} {'stands' if len(sets) == 1 else 'stand'}"
        if len(sets) == n:
            which = "The finding stands" if n == 1 else "Each finding stands"
        details.append(
            f"{which} for several columns that these rows cannot tell apart"
            f"{':' if len(sets) == 1 else ', such as'} "
            f"{words.names(sets[0].features, joint='or')}."
        )
    details.append(" ".join(_prediction(answer, result, alpha)))
    if not n:
        details.append(power_sentence(answer))
    if answer.n_candidates > 1:
        details.append(
            f"{result.method} answers, out of {answer.n_candidates} methods. It was picked by its "
            "score and its few columns, which flatters it a little."
        )
    if answer.explanation is None and result.selects:
        details.append(
            "This result has no fit on all rows, so a finding is what more than half of the "
            "splits chose. Run the command again for importances, effects and a model."
        )
    return document.Headline(f"{dataset}: {headline}" if named else headline, details)


def _named(words: Vocabulary, leads: Sequence[str]) -> str:
    """All of a short list, the first of a long one, and none if their names are too long."""
    lists = (words.names(leads, limit) for limit in ((12,) if len(leads) <= 13 else (8, 4)))
    return next((f": {text}" for text in lists if len(text) <= _HEADLINE_NAMES), "")


def _doubts(answer: Answer, words: Vocabulary) -> Iterator[str]:
    if not words.explanation.settled:
        yield "The inference has not settled, so another seed may give other findings."
    if unseen := [each.features[0] for each in answer.findings if answer.frequency(each) == 0]:
        yield f"No split found {_some(words, unseen)}."
    paired = {name for each in words.explanation.interactions for name in each}
    leading = (e for e in words.explanation.effects if e.leads and e.role == "finding")
    weak = {e.feature for e in leading if not e.is_clear and e.shape != "curve"} - paired
    if names := [each.features[0] for each in answer.findings if each.features[0] in weak]:
        yield f"The regression does not confirm {_some(words, names)}."


def _some(words: Vocabulary, leads: Sequence[str]) -> str:
    text = words.names(leads, joint="or")
    return text if len(leads) < 9 and len(text) < _HEADLINE_NAMES / 2 else f"{len(leads)} of them"


def first_covariates(words: Vocabulary) -> list[str]:
    """Those with levels come first, since one may be a treatment."""
    leading = {e.feature: e for e in words.explanation.effects if e.leads}
    known = [name for name in words.info.adjust if name in leading]
    return sorted(known, key=lambda name: bool(leading[name].shape))[:FIRST_COVARIATES]


def _prediction(answer: Answer, result: JobResult, alpha: float) -> Iterator[str]:
    if answer.metric not in result.means:
        yield "No rows were held out, so whether these columns predict anything is untested."
        return
    metric = result.metric(answer.metric)
    scores = f"{metric.label} {number(result.means[metric.name], metric)}"
    # With covariates the verdict rests on the interval of the gain, so that is the one shown.
    if not answer.gain and (interval := result.interval(metric.name, alpha)):
        low, high = (number(end, metric) for end in interval)
        scores += f" ({level(alpha)} interval {low} to {high})"
    rival, against = "guessing", result.guessing(metric.name)
    if alone := answer.adjusted_alone.get(metric.name):
        rival, against = (
            f"{Vocabulary.of(answer).names(result.info.adjust, 5)} alone",
            fmean(alone.values()),
        )
    if against is not None:
        scores += f", against {number(against, metric)} for {rival}"
    claim, splits = _CLAIMS[answer.predicts].format(rival), count(len(result.cells), "split")
    later = "later, " if "order" in result.info.design else ""
    rows = f"{later}held-out rows of {splits}{scope(result.info)}"
    yield f"On the {rows}, {result.method} {claim} {scores}."
    if gain := answer.gain:
        low, high = (number(end, metric) for end in gain.interval(alpha))
        yield f"The gain is {number(gain.mean, metric)} ({level(alpha)} interval {low} to {high})."
    if answer.predicts is None and (alone or not result.info.adjust):
        yield "One test set is too little to tell that from luck."
    if metric.name == "spearman":
        r2 = number(result.means.get("r2"), result.metric("r2"))
        yield f"That is for the order of the values; R² ({r2}) was not shown to beat {rival}."
    if score := number(answer.reference.means.get(metric.name), metric):
        yield f"The reference on all columns scores {score}{_ALL_COLUMNS[answer.all_columns]}."


def scope(info: DatasetInfo) -> str:
    """Whether scores are for new groups or for known ones, in brackets; empty if there are none."""
    known = [each.columns[0] for each in info.decisions if each.kind == "levels"]
    bases = {each.basis for each in info.decisions if each.kind == "groups"}
    parts = [f"known values of {listing(known, 3)}"] if known else []
    if "groups" in info.design and bases != {"copies"}:
        name = info.design["groups"]
        parts.insert(0, f"new values of {name}" if name and "stem" not in bases else "new groups")
    return f" (for {' and '.join(parts)})" if parts else ""


def power_sentence(answer: Answer) -> str:
    """How strong a relation could have been overlooked."""
    info, explanation = answer.reference.info, answer.explanation
    rows = count(info.n_events, "event") if info.n_events else count(info.n_rows, "row")
    if "groups" in info.design:
        rows += " in groups, of which each counts once,"
    if explanation is None or explanation.detectable_correlation >= 0.995:
        return f"An effect may still exist, with {rows} too few to tell."
    size, target = explanation.detectable_correlation, Vocabulary.of(answer).target
    needed = (
        f"a hazard ratio of about {exp(atanh(size)):.2f} per standard deviation"
        if info.task.is_censored
        else f"a correlation with {target} of about {size:.2g} ({percent(size**2)} of its variance)"
    )
    stronger = " Rows that follow one another in time tell less, so it may need more."
    return (
        f"With {rows} and {candidates(info)}, a column needs {needed} to be shown four times in "
        "five. For a weaker effect, these are too few rows to tell."
    ) + (stronger if "order" in info.design else "")


def findings_table(answer: Answer, limit: int, names: int = 8) -> Table:
    """Without the columns that are empty for this method."""
    words, splits = Vocabulary.of(answer), len(answer.result.cells) if answer.result else 0
    classes = short_labels(words.explanation.outputs, 20)
    rows: list[list[Entry | str]] = []
    for at, each in enumerate(answer.findings[:limit], 1):
        share, low, high = answer.frequency(each), each.importance_low, each.importance_high
        label = answer.label(each.features[0])
        rows.append(
            [
                f"{at}. {listing(map(words.label, each.features), names, 'or')}",
                each.direction,
                "" if label is None else classes[label],
                "" if each.probability is None else percent(min(each.probability, 0.999)),
                _importance(each.importance),
                "" if low is None else f"{_importance(low)} to {_importance(high)}",
                "" if share is None else Entry(f"{round(share * splits)} of {splits}", shade=share),
            ]
        )
    has_sets = any(len(each.features) > 1 for each in answer.findings[:limit])
    subject = "that class's chance" if len(classes) > 1 else words.subject() if classes else ""
    meanings = {
        "Finding": "Of columns joined by “or”, at least one matters; the first is measured."
        if has_sets
        else "",
        "Direction": f"Direction is of {subject} as the column rises.",
        "Class": "The class is the one that the column marks most.",
        "Probability": "The probability is the method's own, that the finding is true.",
        "Importance": importance_meaning(words),
        INTERVAL: "",
        "Splits": "Splits are those that found it too.",
    }
    kept = [at for at in range(len(meanings)) if any(row[at] for row in rows)]
    header = [[*meanings][at] for at in kept]
    caption = " ".join(filter(None, (meanings[heading] for heading in header)))
    if len(answer.findings) > limit:
        caption += f" findings.csv has {len(answer.findings) - limit:,} more."
    return Table("findings", caption, header, [[row[at] for at in kept] for row in rows])


def importance_meaning(words: Vocabulary) -> str:
    if words.explanation.regression is None:
        return f"Importance is the held-out {words.score} lost when its values are exchanged."
    return f"Importance is the held-out {words.score} that the regression loses without it."


def brief_findings_table(answer: Answer, limit: int, width: int) -> Table:
    """For a terminal of this width. A narrow one leaves the intervals to the report."""
    table = findings_table(answer, limit, names=3)
    caption = "The findings."
    if "Importance" in table.header:
        caption += f" {importance_meaning(Vocabulary.of(answer))}"
    if len(answer.findings) > limit:
        caption += f" findings.csv has {len(answer.findings) - limit:,} more."
    kept = [at for at, name in enumerate(table.header) if width >= 100 or name != INTERVAL]
    rows = [[row[at] for at in kept] for row in table.rows]
    return replace(table, caption=caption, header=[table.header[at] for at in kept], rows=rows)


def _importance(value: float | None) -> str:
    return "" if value is None else f"{value:z.3f}"


def twin_sentences(answer: Answer, limit: int) -> list[str]:
    """Near-duplicates in separate findings. A method that gives probabilities has weighed them."""
    if any(finding.probability is not None for finding in answer.findings):
        return []
    twins, told, sentences = answer.reference.info.interchangeable, set[str](), []
    leads, words = [finding.features[0] for finding in answer.findings], Vocabulary.of(answer)
    for finding, lead in zip(answer.findings, leads, strict=True):
        apart = [name for name in twins.get(lead, ()) if name not in finding.features]
        if unused := [name for name in apart if name not in leads]:
            sentences.append(
                f"{words.name(lead)} carries nearly the same values as {words.names(unused)}, so "
                "they may be interchangeable."
            )
        if (used := [name for name in apart if name in leads]) and lead not in told:
            told.update(used)
            sentences.append(
                f"{words.names([lead, *used])} carry nearly the same values, yet were chosen "
                "together. They are interchangeable unless their difference matters: "
                "dataset.drop can test that."
            )
    return sentences[:limit]


def audit_sentence(answer: Answer) -> str:
    if answer.result is None or not answer.explanation or not (audit := answer.explanation.audit):
        return ""
    false, found = (
        f"{share:.0%}" + ("" if error is None else f" (standard error {error:.0%})")
        for share, error in (
            (audit.set_fdr, audit.set_fdr_error),
            (audit.set_recall, audit.set_recall_error),
        )
    )
    return (
        f"Audit: on {count(audit.outcomes, 'outcome')} planted on these columns, each with "
        f"{count(audit.n_true, 'true column')} and a signal of {audit.signal:.0%} of its variance, "
        f"{false} of {answer.result.method}'s findings were false, and it found {found} of the "
        "true columns."
    )
