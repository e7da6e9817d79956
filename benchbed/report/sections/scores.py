"""Tables of metrics by method and data set."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from benchbed.analysis.study import Analysis, JobSummary
from benchbed.report.document import Entry, Table
from benchbed.report.wording import capital, count, describe, level, mean_count, metric_name, number
from benchbed.results.study import LOWER_IS_BETTER

#: What the overview tables show beside the score.
SELECTION_METRICS = ("n_selected", "fdr", "recall", "null_rate", "top_p", "stability")
_SHORT = {"n_selected": "Features", "fit_seconds": "Seconds", "top_p": "Top-p"}
_UNRANKED = ("n_selected", "fit_seconds")


def entry(outcome: JobSummary | None, metric: str, spread: bool = True) -> Entry:
    """Empty where the metric does not apply; marked where splits are missing."""
    if outcome is None:
        return Entry("")
    if not outcome.cells:
        return Entry(min(outcome.statuses, default="not run"), gap=True)
    if metric not in outcome.means:
        return Entry("")
    text = number(outcome.means[metric], metric) + ("" if outcome.complete else "*")
    sd = number(outcome.sd(metric), metric) if spread else ""
    return Entry(text, sd, gap=not outcome.complete)


def measured(outcomes: Iterable[JobSummary], metrics: Iterable[str]) -> list[str]:
    present = {metric for outcome in outcomes for metric in outcome.means}
    return [metric for metric in dict.fromkeys(metrics) if metric in present]


def _heading(metric: str) -> str:
    return _SHORT.get(metric, capital(metric_name(metric)))


def _gap_note(outcomes: Iterable[JobSummary]) -> str:
    partial = any(outcome.cells and not outcome.complete for outcome in outcomes)
    return " * Some splits failed or were skipped." if partial else ""


def dataset_table(found: Analysis, dataset: str, extras: Sequence[str]) -> Table:
    """The methods on one data set: the score with its spread, then the `extras`."""
    outcomes = list(found.by_dataset[dataset].values())
    score = found.score_metric[dataset]
    metrics = measured(outcomes, [score, *extras]) or [score]
    rows: list[list[Entry | str]] = []
    for outcome in outcomes:
        shown = metrics if outcome.cells else metrics[:1]
        row = [entry(outcome, metric, spread=metric == score) for metric in shown]
        rows.append([outcome.method, *row, *[""] * (len(metrics) - len(shown))])
    if found.guessing(dataset, score) is not None:
        rows.append(["guessing", *(number(found.guessing(dataset, m)) for m in metrics)])
    splits = count(max(len(outcome.job.cells) for outcome in outcomes), "split")
    spread = " ± standard deviation" if any(o.sd(score) is not None for o in outcomes) else ""
    caption = (
        f"{dataset}: {describe(outcomes[0].info)}. Mean{spread} over {splits}.{_gap_note(outcomes)}"
    )
    return Table("scores", caption, ["Method", *map(_heading, metrics)], rows)


def metric_table(found: Analysis, metric: str | None, spread: bool = True) -> Table:
    """Data sets by methods, for one metric; None is each data set's own score."""
    metrics = found.score_metrics if metric is None else [metric]
    rows: list[list[Entry | str]] = []
    guesses = []
    methods = [
        method
        for method, outcomes in found.by_method.items()
        if measured(outcomes, metrics) or not all(outcome.cells for outcome in outcomes)
    ]
    for dataset, outcomes in found.by_dataset.items():
        own = metric or found.score_metric[dataset]
        if not measured(outcomes.values(), [own]) and all(o.cells for o in outcomes.values()):
            continue
        row = [entry(outcomes.get(method), own, spread) for method in methods]
        complete = [o.means[own] for o in outcomes.values() if o.complete and own in o.means]
        if len(complete) > 1 and (metric is None or own not in _UNRANKED):
            best = number(min(complete) if own in LOWER_IS_BETTER else max(complete), own)
            row = [replace(cell, strong=cell.text == best) for cell in row]
        label = f"{dataset} ({metric_name(own)})" if own != metrics[0] else dataset
        rows.append([label, *row])
        guesses.append(number(found.guessing(dataset, own)))
    header = ["Data set", *methods]
    if any(guesses):
        header.append("guessing")
        rows = [[*row, guess] for row, guess in zip(rows, guesses, strict=True)]

    cells = [cell for row in rows for cell in row if isinstance(cell, Entry)]
    caption = capital(metric_name(*metrics))
    if any(cell.spread for cell in cells):
        caption += ": mean ± standard deviation over splits"
    caption += "."
    if any(cell.strong for cell in cells):
        caption += " Bold marks the best mean, not a significant lead."
    return Table(metric or "scores", caption + _gap_note(found.outcomes), header, rows)


def blocks_table(found: Analysis) -> Table:
    """Each method's mean score over the variants of each data set."""
    rows = []
    for block, labels in found.blocks.items():
        row: list[Entry | str] = [f"{block} ({len(labels)})"]
        for _, scores in found.score_table.loc[labels].items():
            gap = bool(scores.isna().any())
            mean = "" if scores.isna().all() else number(scores.mean())
            row.append(Entry(mean + "*" * gap, gap=gap))
        rows.append(row)
    caption = f"Mean {metric_name(*found.score_metrics)} over the (n) variants of each data set."
    if found.score_table.isna().any(axis=None):
        caption += " * Some variants have no score."
    return Table("scores-over-variants", caption, ["Data set", *found.by_method], rows)


def methods_table(found: Analysis, extras: Sequence[str]) -> Table:
    """Each method's means over the data sets where it has a result."""
    ranks = found.comparison.mean_ranks if found.comparison and len(found.blocks) > 1 else {}
    metrics = measured(found.outcomes, [*found.score_metrics, *extras])
    rows = []
    for method in dict.fromkeys([*ranks, *found.by_method]):
        outcomes = found.by_method[method]
        gap = not all(outcome.complete for outcome in outcomes)
        row: list[Entry | str] = [Entry(method + "*" * gap, gap=gap)]
        if ranks:
            row.append(f"{ranks[method]:.2f}" if method in ranks else "")
        for metric in metrics:
            values = [outcome.means[metric] for outcome in outcomes if metric in outcome.means]
            row.append(number(fmean(values), metric) if values else "")
        rows.append(row)
    caption = "Means over the data sets where the metric applies."
    if ranks:
        caption += " Rank 1 is best."
    if not all(outcome.complete for outcome in found.outcomes):
        caption += " * Some splits failed or were skipped, so these means cover less."
    header = ["Method", *["Rank"] * bool(ranks), *map(_heading, metrics)]
    return Table("methods", caption, header, rows)


def intervals_table(found: Analysis) -> Table | None:
    rows: list[list[Entry | str]] = []
    for outcome in found.outcomes:
        metric = found.score_metric[outcome.dataset]
        if (interval := outcome.interval(metric, found.alpha)) is not None:
            mean = entry(outcome, metric, spread=False)
            rows.append(
                [outcome.dataset, outcome.method, mean, *(number(v, metric) for v in interval)]
            )
    if not rows:
        return None
    measure = metric_name(*found.score_metrics)
    return Table(
        "intervals",
        f"{level(found.alpha)} intervals for the mean {measure}. Splits of one table share "
        "training rows, so they get Nadeau and Bengio's correction; fresh draws need none."
        + _gap_note(found.outcomes),
        ("Data set", "Method", "Mean", "Low", "High"),
        rows,
        text_columns=(0, 1),
        folded="Confidence intervals",
    )


def top_k_table(found: Analysis) -> Table | None:
    rows = [
        (o.dataset, o.method, entry(o, "top_k", False), entry(o, "n_selected", False))
        for o in found.outcomes
        if "top_k" in o.means
    ]
    if not rows:
        return None
    return Table(
        "top-k",
        "The mean number of features asked for with top_k, and the number delivered.",
        ("Data set", "Method", "Asked", "Delivered"),
        rows,
        text_columns=(0, 1),
        folded="Features asked for and delivered" if len(rows) > 12 else "",
    )


def top_k_mismatches(found: Analysis, limit: int = 3) -> list[str]:
    lines = [
        f"{o.method} on {o.dataset}: top_k asked for {mean_count(o.means['top_k'])} features, "
        f"and {mean_count(o.means['n_selected'])} were delivered."
        for o in found.outcomes
        if "top_k" in o.means and o.means.get("n_selected", o.means["top_k"]) != o.means["top_k"]
    ]
    if len(lines) > limit:
        lines[limit:] = [f"The report lists {count(len(lines) - limit, 'more such job')}."]
    return lines
