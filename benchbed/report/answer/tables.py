"""The effects as tables: of the findings and covariates, for a paper, and of the other columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchbed.analysis.answer import Answer
from benchbed.analysis.effects import leading_effect
from benchbed.report.answer.vocabulary import (
    CHART_WIDTH,
    INTERVAL,
    Vocabulary,
    amounts,
    per_unit,
    short_labels,
    sizes,
)
from benchbed.report.document import Entry, Table
from benchbed.report.wording import capital, count
from benchbed.results.explanation import Effect, Relation

#: Of the columns in no finding, a table shows this many without a click.
_OPEN_ROWS = 15
_ALLOWS: dict[Relation, str] = {
    "related": "Adds",
    "suggestive": "May add",
    "small": "Small at most",
    "undecided": "Undecided",
}


def main_effects(words: Vocabulary, limit: int) -> list[Effect]:
    """Of the findings' leads and then the covariates. If too many, the leading one of each."""
    explanation = words.explanation
    features = [*(finding.features[0] for finding in explanation.findings), *words.info.adjust]
    rank = {name: at for at, name in enumerate(features)}
    effects = sorted(
        (each for each in explanation.effects if each.feature in rank),
        key=lambda each: rank[each.feature],
    )
    if len(effects) <= (limit // 2 if len(explanation.outputs) > 1 else limit):
        return effects
    leading = [each for each in effects if each.leads]
    covariates = [each for each in leading if each.role == "covariate"][: limit // 2]
    return [each for each in leading if each.role == "finding"][
        : limit - len(covariates)
    ] + covariates


def contrast(words: Vocabulary, effect: Effect, width: int = CHART_WIDTH) -> str:
    """Such as "1.3 to 2.6, within" or "drug vs placebo"."""
    start, end = words.points(effect.feature, [effect.start, effect.end], width)
    text = f"{start} to {end}" if isinstance(effect.end, float | int) else f"{end} vs {start}"
    return text + qualifier(words, effect, width)


def qualifier(words: Vocabulary, effect: Effect, width: int) -> str:
    """The class and the scope, where they tell one effect from another."""
    text = ""
    if effect.label is not None:
        text += f": {short_labels(words.explanation.outputs, width // 2)[effect.label]}"
    has_within = any(each.scope == "within" for each in words.explanation.effects)
    return f"{text}, {effect.scope}" if has_within and effect.scope != "overall" else text


def regression_caption(words: Vocabulary, effects: Sequence[Effect]) -> str:
    text = f"{words.meaning}, from one {words.model} on {words.held}."
    if any(each.scope == "within" for each in effects):
        text += f" Within is for rows of the same {words.group}, and between for their means."
    if (info := words.explanation.regression) and len(effects) < len(main_effects(words, 10**6)):
        text += " Only the clearest effect of each column is shown; effects.csv has all."
    if info and info.n_outliers:
        text += f" {count(info.n_outliers, 'outlying row')} got less weight."
    if info and info.shrunk:
        text += " The findings are many for these rows, so their effects are shrunk."
    return text


def effects_table(words: Vocabulary, limit: int) -> Table | None:
    if not (effects := main_effects(words, limit)):
        return None
    rows: list[list[Entry | str]] = []
    for at, effect in enumerate(effects):
        name = words.label(effect.feature) + (" (covariate)" if effect.role == "covariate" else "")
        (estimate, interval), each = sizes(effect), per_unit(effect)
        rows.append(
            [
                "" if at and effects[at - 1].feature == effect.feature else name,
                contrast(words, effect),
                Entry(estimate, mark="†" if effect.separated else ""),
                interval,
                _p(effect.p_value),
                "{} per {}".format(*each) if each else effect.shape.replace("line", ""),
            ]
        )
    caption = regression_caption(words, effects)
    if any(effect.shape for effect in effects):
        caption += " A number goes from its lower to its upper quartile, where the rows allow."
    if any(effect.separated for effect in effects):
        caption += " † One level has no events or one class, so only the end nearer to 1 is known."
    if words.explanation.findings:
        caption += " A finding's interval does not allow for its selection."
    header = ["Column", "Contrast", capital(words.measure), INTERVAL, "p", "Slope"]
    width = len(header) - (not any(row[-1] for row in rows))
    return Table("effects", caption, header[:width], [row[:width] for row in rows], (0, 1))


def _p(value: float) -> str:
    """With the digits that keep it on its side of 0.05."""
    if value < 0.001:
        return "< 0.001"
    return f"{value:.{2 if value >= 0.1 else 5 if abs(value - 0.05) < 0.0005 else 3}f}"


def others_table(answer: Answer) -> Table | None:
    words = Vocabulary.of(answer)
    explanation, rows = words.explanation, []
    for name, relation in explanation.others.items():
        if effect := leading_effect(explanation, name):
            if relation == "undecided":  # Of several levels, the one that leaves it so.
                own = (
                    e for e in explanation.effects if (e.feature, e.scope) == (name, effect.scope)
                )
                effect = max(own, key=_furthest)
            reading = _ALLOWS[relation] + (", through a curve" if effect.shape == "curve" else "")
            rows.append((words.label(name), contrast(words, effect), *sizes(effect), reading))
    if not rows or explanation.regression is None:
        return None
    [most] = amounts([explanation.regression.negligible], digits=2)
    small = f"±{most}" if words.info.task.measure == "difference" else "0.8 to 1.25"
    meanings = {
        "related": f"the interval excludes {words.null}, by more than chance would give here",
        "suggestive": f"the interval excludes {words.null}, as one in twenty does by chance",
        "small": f"the interval lies within {small}",
        "undecided": f"the interval holds both {words.null} and an effect that matters",
    }
    held = " beside the findings" if explanation.findings else ""
    caption = f"{words.meaning}, when each column alone is added to the regression{held}. "
    shown = {
        explanation.others[name]
        for name in explanation.others.keys() & {e.feature for e in explanation.effects}
    }
    caption += " ".join(f"{_ALLOWS[kind]}: {meanings[kind]}." for kind in _ALLOWS if kind in shown)
    if len(rows) < len(explanation.others):
        total = f"{len(explanation.others):,}"
        caption += (
            f" These are the {len(rows)} likeliest of {total}, so their sizes are overstated."
        )
    header = "Column", "Contrast", capital(words.measure), INTERVAL, "Reading"
    table = Table("other-columns", caption, header, rows, text_columns=(0, 1, 4))
    return (
        replace(table, folded=f"The estimates of {len(rows)} columns")
        if len(rows) > _OPEN_ROWS
        else table
    )


def _furthest(effect: Effect) -> float:
    """How far from no effect its interval reaches."""
    return max(effect.high, -effect.low if effect.measure == "difference" else 1 / effect.low)


def others_sentences(answer: Answer, limit: int) -> Iterator[str]:
    """Those that add or may add, with their effects, and then the rest by name."""
    words = Vocabulary.of(answer)
    explanation = words.explanation

    def with_effects(names: Sequence[str]) -> str:
        parts = []
        for name in names[:limit]:
            effect, text = leading_effect(explanation, name), words.name(name)
            if effect and effect.shape == "curve":
                text += ", through a curve"
            elif effect:
                estimate, interval = sizes(effect)
                text += f" ({contrast(words, effect)}: {words.measure} {estimate}, {interval})"
            parts.append(text)
        return "; ".join(parts) + (f"; and {len(names) - limit:,} more" if names[limit:] else "")

    if names := answer.others("related"):
        yield f"In no finding, yet shown to add: {with_effects(names)}."
    if names := answer.others("suggestive"):
        by_chance = len(explanation.others) / 20
        listed = with_effects(names) if by_chance < 2 else words.names(names, limit)
        yield f"May add, or be chance among {count(len(explanation.others), 'column')}: {listed}."
    if names := answer.others("small"):
        yield f"At most a small effect: {words.names(names, 2 * limit)}."
    if names := answer.others("undecided"):
        yield f"Neither shown nor ruled out: {words.names(names, 2 * limit)}."
    quiet = set(answer.others("small", "undecided"))
    if answer.findings and (names := [name for name in explanation.related_alone if name in quiet]):
        yield (
            f"Related to {words.outcome} when the findings are not held: "
            f"{words.names(names, 2 * limit)}."
        )


def long_names_table(words: Vocabulary) -> Table | None:
    named = dict.fromkeys([words.info.target, *(e.feature for e in words.explanation.effects)])
    rows = [(words.label(name), name) for name in named if words.label(name) != name]
    header, caption = ("On this page", "In the table"), "The names that were shortened."
    return (
        Table("long-names", caption, header, rows, (0, 1), "Long names in full") if rows else None
    )
