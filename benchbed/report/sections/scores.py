"""Tables of metrics by method and data set."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from benchbed.analysis.decision import Decision
from benchbed.analysis.jobs import JobResult, mean_over
from benchbed.analysis.ranking import Ranking, Scores
from benchbed.report.document import Entry, Table
from benchbed.report.sections.comparison import marks_note, rank_entries
from benchbed.report.wording import (
    GAP_NOTE,
    capital,
    count,
    describe,
    level,
    mean_count,
    number,
    score_label,
)
from benchbed.results.study import status_words

_TESTS = {"paired_t": "paired t-test", "corrected_paired_t": "corrected paired t-test"}
_MAX_PARAMETER_COLUMNS = 4


def entry(result: JobResult | None, name: str, spread: bool = True) -> Entry:
    """Empty where the metric does not apply; marked where splits are missing."""
    if result is not None and not result.cells:
        return Entry(status_words(min(result.statuses, default="not run")), gap=True)
    if result is None or name not in result.means:
        return Entry("")
    text = number(result.means[name], result.metric(name)) + ("" if result.complete else "*")
    sd = number(result.sd(name), result.metric(name)) if spread else ""
    return Entry(text, sd, gap=not result.complete)


def glossary(analysis: Scores, names: Iterable[str]) -> str:
    texts = ((capital(metric.label), metric.description) for metric in map(analysis.metric, names))
    return " ".join(f"{label}: {text[0].lower()}{text[1:]}" for label, text in texts if text)


def _gap_note(results: Iterable[JobResult]) -> str:
    partial = any(result.cells and not result.complete for result in results)
    return GAP_NOTE if partial else ""


def _tests(analysis: Scores) -> Mapping[str, Decision]:
    """By data set. Jobs that are not a ranking, such as methods times sizes, are not tested."""
    return analysis.on_each_dataset if isinstance(analysis, Ranking) else {}


def marked(cell: Entry, method: str, test: Decision | None) -> Entry:
    return replace(cell, mark="†") if test and method in test.beaten else cell


def marked_note(tests: Iterable[Decision]) -> str:
    """What the marks of `marked` mean."""
    tests = list(tests)
    names = dict.fromkeys(_TESTS[str(test.test)] for test in tests)
    if not names:
        return ""
    return (
        f" † Worse than the best at level {tests[0].alpha:g} by the {' or '.join(names)} over "
        "splits, with Holm's correction over all pairs."
    )


def dataset_columns(analysis: Scores) -> tuple[list[str], dict[str, list[str]]]:
    """Headings, and each data set's cells under them: its name, and each swept parameter."""
    variants = {result.dataset: result.job.dataset for result in analysis.results}
    keys = list(dict.fromkeys(key for variant in variants.values() for key in variant.swept))
    if len(keys) > _MAX_PARAMETER_COLUMNS:
        return ["Data set"], {label: [label] for label in variants}
    cells = {
        label: [variant.name, *(str(variant.swept.get(key, "")) for key in keys)]
        for label, variant in variants.items()
    }
    return ["Data set", *keys], cells


def dataset_table(analysis: Scores, dataset: str, *kinds: str) -> Table:
    """The methods on one data set: the score with its spread, then the metrics of these kinds."""
    results, score = list(analysis.by_dataset[dataset].values()), analysis.score_metric[dataset]
    names = [name for name in analysis.measured(*kinds, among=results) if name != score]
    if not names or any(result.score is not None for result in results):
        names.insert(0, score)
    rows: list[list[Entry | str]] = []
    test = _tests(analysis).get(dataset)
    for result in results:
        shown = names if result.cells else names[:1]
        row = [entry(result, name, spread=name == score) for name in shown]
        row[0] = marked(row[0], result.method, test)
        rows.append([result.method, *row, *[""] * (len(names) - len(shown))])
    if analysis.guessing(dataset, score) is not None:
        guesses = (number(analysis.guessing(dataset, n), analysis.metric(n)) for n in names)
        rows.append(["guessing", *guesses])
    splits = count(max(len(result.job.cells) for result in results), "split")
    spread = " ± standard deviation" if any(r.sd(score) is not None for r in results) else ""
    caption = (
        f"{dataset}: {describe(results[0].info)}. Mean{spread} over {splits}.{_gap_note(results)}"
    )
    caption += marked_note([test] if test else [])
    header = ["Method", *(capital(analysis.metric(name).label) for name in names)]
    return Table("scores", caption, header, rows)


def metric_table(analysis: Scores, name: str | None, spread: bool = True) -> Table:
    """Data sets by methods, for one metric; None is each data set's own score."""
    names = analysis.score_metrics if name is None else [name]
    methods = [
        method
        for method, results in analysis.by_method.items()
        if any(not r.cells or not r.means.keys().isdisjoint(names) for r in results)
    ]
    rows: list[list[Entry | str]] = []
    tests = _tests(analysis) if name is None else {}
    headings, labels = dataset_columns(analysis)
    for dataset, results in analysis.by_dataset.items():
        metric = analysis.metric(name or analysis.score_metric[dataset])
        if all(r.cells and metric.name not in r.means for r in results.values()):
            continue
        row = [
            marked(entry(results.get(method), metric.name, spread), method, tests.get(dataset))
            for method in methods
        ]
        # The smallest size or cost is no merit by itself, unless it is the score.
        ranked = name is None or metric.kind != "cost"
        if ranked and (best := number(analysis.best(dataset, metric.name), metric)):
            row = [replace(cell, strong=cell.text == best) for cell in row]
        label, *settings = labels[dataset]
        label += "" if metric.name == names[0] else f" ({metric.label})"
        guess = number(analysis.guessing(dataset, metric.name), metric)
        rows.append([label, *settings, *row, guess])
    header = [*headings, *methods, "guessing"]
    if not any(row[-1] for row in rows):
        header, rows = header[:-1], [row[:-1] for row in rows]

    cells = [cell for row in rows for cell in row if isinstance(cell, Entry)]
    caption = capital(analysis.metric(name).label if name else score_label(analysis))
    if any(cell.spread for cell in cells):
        caption += ": mean ± standard deviation over splits"
    caption += "."
    if any(cell.strong for cell in cells):
        caption += " Bold marks the best mean as printed, not a significant lead."
    caption += marked_note(tests.values())
    caption += _gap_note(analysis.results)
    return Table(name or "scores", caption, header, rows, n_labels=len(headings))


def sources_table(analysis: Scores) -> Table:
    """The scores that the tests compare: a mean over the variants of each data set."""
    metric, rows = analysis.metric(analysis.score_metrics[0]), []
    for source, labels in analysis.sources.items():
        gaps = analysis.score_table.loc[labels].isna().any()
        means = analysis.source_scores.loc[source].dropna()
        row = (Entry(number(means.get(m), metric) + "*" * gap, gap=gap) for m, gap in gaps.items())
        rows.append([Entry(f"{source} ({len(labels)})"), *row])
    caption = f"Mean {score_label(analysis)} over the (n) variants of each data set."
    if analysis.score_table.isna().any(axis=None):
        caption += " * Lacks a variant, which is then left out for every method."
    return Table("scores-over-variants", caption, ["Data set", *analysis.by_method], rows)


def methods_table(analysis: Ranking, *kinds: str) -> Table:
    """Each method's means over the data sets where it has a result."""
    comparison = analysis.comparison
    ranked = (
        comparison if comparison and comparison.mean_ranks and len(analysis.sources) > 1 else None
    )
    ranks = rank_entries(ranked) if ranked else {}
    names = dict.fromkeys([*analysis.score_metrics, *analysis.measured(*kinds)])
    metrics = [analysis.metric(name) for name in names]
    rows = []
    for method in dict.fromkeys([*ranks, *analysis.by_method]):
        results = analysis.by_method[method]
        gap = not all(result.complete for result in results)
        row: list[Entry | str] = [Entry(method + "*" * gap, gap=gap)]
        if ranks:
            row.append(ranks.get(method, ""))
        rows.append([*row, *(number(mean_over(results, m.name), m) for m in metrics)])
    caption = "Means over the data sets where the metric applies."
    if ranked:
        caption += f" Rank 1 is best. {marks_note(ranked)}"
    if ranked and ranked.dropped_methods:
        caption += " A method with no rank lacks data sets, so its means compare with no other."
    if not all(result.complete for result in analysis.results):
        caption += GAP_NOTE
    header = ["Method", *["Rank"] * bool(ranks), *(capital(metric.label) for metric in metrics)]
    return Table("methods", caption, header, rows)


def jobs_table(analysis: Scores) -> Table:
    rows = [(r, [entry(r, r.score_metric)]) for r in analysis.results]
    caption = f"{capital(score_label(analysis))} of every job.{_gap_note(analysis.results)}"
    return _by_job(analysis, "jobs", caption, ["Score"], rows)


def _by_job(
    analysis: Scores,
    name: str,
    caption: str,
    header: Sequence[str],
    rows: Iterable[tuple[JobResult, Sequence[Entry | str]]],
) -> Table:
    headings, labels = dataset_columns(analysis)
    cells = [[*labels[result.dataset], result.method, *row] for result, row in rows]
    at = len(headings)
    return Table(name, caption, [*headings, "Method", *header], cells, (0, at), n_labels=at + 1)


def intervals_table(analysis: Scores) -> Table | None:
    rows: list[tuple[JobResult, list[Entry | str]]] = []
    for result in analysis.scored:
        name = result.score_metric
        if (interval := result.interval(name, analysis.alpha)) is not None:
            ends = (number(end, result.metric(name)) for end in interval)
            rows.append((result, [entry(result, name, spread=False), *ends]))
    if not rows:
        return None
    caption = (
        f"{level(analysis.alpha)} intervals for the mean {score_label(analysis)}. Splits of one "
        "table share rows, so they get Nadeau and Bengio's correction; fresh draws need none."
        + _gap_note(analysis.results)
    )
    table = _by_job(analysis, "intervals", caption, ("Mean", "Low", "High"), rows)
    return replace(table, folded="Confidence intervals")


def top_k_table(analysis: Scores) -> Table | None:
    rows = [
        (r.dataset, r.method, entry(r, "top_k", False), entry(r, "n_selected", False))
        for r in analysis.results
        if "top_k" in r.means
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


def top_k_mismatches(analysis: Scores, limit: int = 3) -> list[str]:
    lines = [
        f"{r.method} on {r.dataset}: top_k asked for {mean_count(r.means['top_k'])} features, "
        f"and {mean_count(r.means['n_selected'])} were delivered."
        for r in analysis.results
        if "top_k" in r.means and r.means.get("n_selected", r.means["top_k"]) != r.means["top_k"]
    ]
    if len(lines) > limit:
        lines[limit:] = [f"The report lists {count(len(lines) - limit, 'more such job')}."]
    return lines
