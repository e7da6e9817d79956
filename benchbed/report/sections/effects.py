"""One plain sentence for each finding, and for each pair that acts together."""

from collections.abc import Iterator

from benchbed.analysis.answer import Answer
from benchbed.analysis.effects import Shape, find_contrast, find_shape, is_numeric
from benchbed.report.outputs import OutputWords, point_names
from benchbed.report.wording import listing
from benchbed.results.explanation import Effect, Finding, PairEffect


def output_words(answer: Answer) -> OutputWords | None:
    return OutputWords(answer.reference.info, answer.explanation) if answer.explanation else None


def sentence(answer: Answer, finding: Finding) -> str:
    """Empty if its effect was not estimated."""
    words, effect, shape = output_words(answer), finding.effect, find_shape(finding)
    if words is None or effect is None or shape is None:
        return ""
    lead = finding.features[0]
    together = (each for each in words.explanation.interactions if lead in each)
    partners = listing(dict.fromkeys(name for each in together for name in each if name != lead), 3)
    if partners and not (shape.clear or shape.missing):
        return f"{lead} acts together with {partners}, and shows no clear effect on average."
    if not shape.path:
        absent, present = words.values([effect.values[shape.output][-1], shape.known_mean])
        subject = words.subject(shape.output)
        return f"Where {lead} is missing, {subject} is {absent}; where it is known, {present}."
    text = _change(lead, effect, shape, words)
    if not shape.clear:
        text += ", a change that is within the uncertainty"
    text += f"; the effect depends on {partners}." if partners else "."
    if {finding.direction, finding.direction_alone} == {"up", "down"}:
        text += f" That is with the model's other columns held: alone, {lead} goes the other way."
    return text


def _change(lead: str, effect: Effect, shape: Shape, words: OutputWords) -> str:
    subject, curve = words.subject(shape.output), effect.values[shape.output]
    heights = [curve[at] for at in shape.path]
    x = point_names([effect.points[at] for at in shape.path])
    y = words.values([*heights, curve[-1]] if shape.missing else heights)
    verb, back = ("rises", "falls") if heights[1] > heights[0] else ("falls", "rises")
    if not is_numeric(effect.points):
        text = f"Where {lead} is {x[1]}, {subject} is {y[1]}; where it is {x[0]}, {y[0]}"
    else:
        text = f"As {lead} goes from {x[0]} to {x[1]}, {subject} {verb} from {y[0]} to {y[1]}"
    if len(heights) > 2:
        text += f", and then {back} to {y[2]} at {x[2]}"
    return text + (f"; where it is missing, {y[-1]}" if shape.missing else "")


def pair_sentence(pair: PairEffect, words: OutputWords) -> str:
    (first, second), contrast = pair.features, find_contrast(pair)
    if contrast is None:
        return f"{first} and {second} act together."
    x = point_names([pair.points[0][at] for at in contrast.first])
    z = point_names([pair.points[1][at] for at in contrast.second])
    y, w = (
        words.values([pair.values[a][b] or 0.0 for a in contrast.first]) for b in contrast.second
    )
    return (
        f"{first} and {second} act together: as {first} goes from {x[0]} to {x[1]}, "
        f"{words.subject(pair.output)} goes from {y[0]} to {y[1]} where {second} is {z[0]}, but "
        f"from {w[0]} to {w[1]} where it is {z[1]}."
    )


def numbered_sentences(answer: Answer, start: int, stop: int) -> Iterator[str]:
    for number, finding in enumerate(answer.findings[start:stop], start + 1):
        if text := sentence(answer, finding):
            yield f"{number}. {text}"
