"""Plain sentences for each finding and covariate, and for each pair that acts together."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchbed.analysis.effects import between_groups, find_corners, is_numeric, leading_effect
from benchbed.report.answer.vocabulary import INTERVAL, Vocabulary, per_unit, sizes
from benchbed.report.wording import capital, listing
from benchbed.results.explanation import Effect, EffectCurve, PairEffect


def sentence(words: Vocabulary, feature: str) -> str:
    """What the column's effect is, and what qualifies it. Empty if it was not estimated."""
    explanation = words.explanation
    if (curve := explanation.curves.get(feature)) is None:
        return ""
    effect = leading_effect(explanation, feature)
    # A curve that turns is told by its own points, and so is one that an earlier release stored.
    if effect and [curve.points[at] for at in curve.path] != [effect.start, effect.end]:
        effect = None
    name, partners = words.name(feature), _partners(words, feature)
    if partners and effect and not effect.is_clear:
        change = f"{name} acts together with {partners}, and has no clear effect on average"
        return " ".join([f"{change}: {_size(words, effect)}.", *_subgroups(words, feature)])
    parts = [_change(words, feature, curve, effect)]
    if effect:
        parts += _qualifications(words, effect, curve)
    if subgroups := list(_subgroups(words, feature)):
        parts += subgroups
    elif partners:
        parts.append(f"The effect depends on {partners}.")
    finding = next((each for each in explanation.findings if each.features[0] == feature), None)
    is_within = effect is not None and effect.scope == "within"
    if finding and not is_within and {finding.direction, finding.direction_alone} == {"up", "down"}:
        parts.append(f"That is with the other findings held: alone, {name} goes the other way.")
    return " ".join(parts)


def _partners(words: Vocabulary, feature: str) -> str:
    together = (each for each in words.explanation.interactions if feature in each)
    return words.names(dict.fromkeys(name for each in together for name in each if name != feature))


def _size(words: Vocabulary, effect: Effect) -> str:
    """Such as "the odds ratio is 0.49 (95% interval 0.31 to 0.80)"."""
    estimate, interval = sizes(effect)
    return f"the {words.measure} is {estimate} ({INTERVAL} {interval})"


def _change(words: Vocabulary, feature: str, curve: EffectCurve, effect: Effect | None) -> str:
    name, subject = words.name(feature), words.subject(curve.output)
    points, values = [curve.points[at] for at in curve.path], curve.values[curve.output]
    heights, x = [values[at] for at in curve.path], words.said(feature, points)
    is_missing = points[-1] is None and is_numeric(curve.points)
    also_missing = curve.missing_differs and None not in points
    if is_missing:
        heights[0] = float(np.average(values[:-1], weights=np.add(curve.shares[:-1], 1e-12)))
    y = words.values([*heights, values[-1]] if also_missing else heights)
    rises = effect.estimate > effect.null if effect else heights[1] > heights[0]
    verb, back = ("rises", "falls") if rises else ("falls", "rises")
    # The ratio of two relative hazards is the effect itself.
    is_bare = effect is not None and (words.info.task.is_censored or y[0] == y[1])
    if is_missing:
        text = f"where {name} is missing, {subject} is {y[1]}; where it is known, {y[0]}"
    elif is_numeric(curve.points):
        text = f"as {name} goes from {x[0]} to {x[1]}, {subject} {verb}"
        text += "" if is_bare else f" from {y[0]} to {y[1]}"
    elif is_bare:
        than = "higher" if rises else "lower"
        text = f"where {name} is {x[1]}, {subject} is {than} than where it is {x[0]}"
    else:
        text = f"where {name} is {x[1]}, {subject} is {y[1]}; where it is {x[0]}, {y[0]}"
    if len(heights) > 2:
        text += f", and then {back} to {y[2]} at {x[2]}"
    if effect and not is_missing:
        estimate, interval = sizes(effect)
        text += f": {words.measure} {estimate} ({INTERVAL} {interval})"
        if (each := per_unit(effect)) and each[0] != estimate:
            text += f", or {each[0]} for each {'unit' if each[1] == '1' else each[1]}"
        text = _scope(words, effect) + text
    return capital(
        f"{text}." + (f" Where it is missing, {subject} is {y[-1]}." if also_missing else "")
    )


def _scope(words: Vocabulary, effect: Effect) -> str:
    if effect.scope == "within":
        return f"within the same {words.group}, "
    has_within = any(each.scope == "within" for each in words.explanation.effects)
    return (
        f"from one {words.group} to another, " if effect.scope == "between" and has_within else ""
    )


def _qualifications(words: Vocabulary, effect: Effect, curve: EffectCurve) -> Iterator[str]:
    feature, info = effect.feature, words.explanation.regression
    if effect.separated:
        [where] = words.said(feature, [getattr(effect, effect.separated)])
        lack = "are all of one class" if words.info.task.has_classes else "have no events"
        yield (
            f"The rows where {words.name(feature)} is {where} {lack}, so only the interval's end "
            "nearer to 1 is known: the ratio may lie any distance beyond it."
        )
    elif not effect.is_clear and effect.shape != "curve":
        yield f"The interval includes {words.null}, so even the direction is uncertain."
    if steps := [words.said(feature, curve.points[at : at + 2]) for at in curve.steps]:
        yield f"It jumps between {', and between '.join(' and '.join(each) for each in steps)}."
    elif effect.shape == "curve":
        yield _whole_curve(words, feature, curve)
    if (between := between_groups(words.explanation, effect)) and between.differs:
        is_opposed = (between.estimate > between.null) != (effect.estimate > effect.null)
        how = "it goes the other way" if is_opposed and between.is_clear else "it differs"
        yield f"From one {words.group} to another {how}: {_size(words, between)}."
    if effect.instead_of:
        yield f"That is in the place of its near copy {words.name(effect.instead_of)}."
    if info and feature in info.narrowed:
        yield "The other columns nearly determine it, so the range is what they leave free."


def _whole_curve(words: Vocabulary, feature: str, curve: EffectCurve) -> str:
    ends = 0, len(curve.points) - 1 - (curve.points[-1] is None)
    x = words.said(feature, [curve.points[at] for at in ends])
    y = words.values([curve.values[curve.output][at] for at in ends])
    return f"The curve bends, and runs from {y[0]} at {x[0]} to {y[1]} at {x[1]}."


def _subgroups(words: Vocabulary, feature: str) -> Iterator[str]:
    own = [each for each in words.explanation.subgroups if each.feature == feature]
    for modifier in dict.fromkeys(each.modifier for each in own):
        effects, name = [each for each in own if each.modifier == modifier], words.name(modifier)
        places = words.said(modifier, [each.given for each in effects])
        parts = [
            "{} ({}) where {} is {}".format(*sizes(each), "it" if at else name, place)
            for at, (each, place) in enumerate(zip(effects, places, strict=True))
        ]
        yield f"The effect depends on {name}: the {words.measure} is {listing(parts)}."


def pair_sentence(pair: PairEffect, words: Vocabulary) -> str:
    (first, second), corners = map(words.name, pair.features), find_corners(pair)
    if corners is None:
        return f"{first} and {second} act together."
    x = words.said(pair.features[0], [pair.points[0][at] for at in corners.first])
    z = words.said(pair.features[1], [pair.points[1][at] for at in corners.second])
    y, w = (words.values([pair.values[a][b] or 0.0 for a in corners.first]) for b in corners.second)
    return (
        f"{first} and {second} act together: as {first} goes from {x[0]} to {x[1]}, "
        f"{words.subject(pair.output)} goes from {y[0]} to {y[1]} where {second} is {z[0]}, but "
        f"from {w[0]} to {w[1]} where it is {z[1]}."
    )


def finding_sentences(words: Vocabulary, start: int, stop: int) -> Iterator[str]:
    for number, finding in enumerate(words.explanation.findings[start:stop], start + 1):
        if text := sentence(words, finding.features[0]):
            yield f"{number}. {text}"


def covariate_sentences(words: Vocabulary, covariates: Sequence[str]) -> Iterator[str]:
    return (f"Covariate: {text}" for name in covariates if (text := sentence(words, name)))
