"""In generated studies of every kind, all that is said of a column agrees."""

import json

import numpy as np
import pandas as pd
import pytest

from benchbed.analysis.effects import leading_effect
from benchbed.report.answer.charts import curves_chart
from benchbed.report.answer.forest import forest_plot
from benchbed.report.answer.sentences import pair_sentence, sentence
from benchbed.report.answer.tables import effects_table
from benchbed.report.answer.vocabulary import sizes
from benchbed.report.charts.canvas import drawing
from benchbed.results.formats import read_explanation, to_plain
from benchbed.tasks import TASKS

pytestmark = pytest.mark.filterwarnings("error")
SHAPES = [
    lambda z: z,
    lambda z: np.tanh(2 * z),
    lambda z: np.maximum(z - 0.7, 0) * 3,
    lambda z: (z + 0.4) ** 2 / 1.5,
    lambda z: 2.0 * (z > 0.5),
    lambda z: 0 * z,
]
COLUMNS = [
    lambda z, rng: z,
    lambda z, rng: np.exp(z) * 10.0 ** rng.integers(-8, 9),
    lambda z, rng: z.round(),
    lambda z, rng: np.maximum(z - 0.8, 0),
    lambda z, rng: (z > rng.choice([0, 2])) * 1,
    lambda z, rng: np.array(list("pqrs"))[np.searchsorted([-1, 0, 1.5], z)],
    lambda z, rng: np.where(rng.random(len(z)) < 0.2, np.nan, z),
]


def study(seed):
    rng, task = np.random.default_rng(seed), list(TASKS.values())[seed % len(TASKS)]
    n = rng.choice([25, 80, 300, 600])
    groups = np.arange(n) // rng.choice([2, 5, n // 4])
    latent = rng.normal(size=(7, n)) + rng.normal(size=n) * rng.choice([0, 1])
    latent += rng.normal(size=(7, n))[:, groups] * rng.choice([0, 1, 3], size=(7, 1))
    latent[1] = latent[0] + 0.03 * latent[1] if rng.random() < 0.2 else latent[1]
    latent /= latent.std(axis=1, keepdims=True)
    X = pd.DataFrame(
        {c: rng.choice(COLUMNS)(z, rng) for c, z in zip("abcdefg", latent, strict=True)}
    )
    effect = sum(rng.normal() * rng.choice(SHAPES)(z) for z in latent[:5])
    effect = effect + latent[0] * latent[rng.integers(1, 5)] * rng.choice([0, 1.5])
    effect = (effect - effect.mean()) / (effect.std() + 1e-9)
    y = task.plant(effect, rng.choice([0.2, 0.6, 0.99]), rng.normal(size=n), rng)
    parts = {"groups": groups, "order": np.arange(n) // 2, "weights": rng.lognormal(size=n)}
    parts |= {"adjust": ["d", "e"]} | (
        {"exposure": 1 + rng.random(n)} if task.takes_exposure else {}
    )
    design = {key: value for key, value in parts.items() if rng.random() < 0.35}
    return X, y, task, [["a", "f"], "b", "c"][: rng.integers(4)], design


def check(describe, seed):
    X, y, task, findings, design = study(seed)
    words = describe(X, y, task, findings, **design)
    whole = words.explanation
    stored = read_explanation(json.loads(json.dumps(to_plain(whole), allow_nan=False)))
    assert stored.effects == whole.effects
    for each in [*whole.effects, *whole.subgroups]:
        assert each.low <= each.estimate <= each.high
        assert each.is_clear == (each.p_value < 0.05)
        low, high = (float(end.replace(",", "")) for end in sizes(each)[1].split(" to "))
        assert each.is_clear == (not low <= each.null <= high)
    for finding in whole.findings:
        name = finding.features[0]
        if (curve := whole.curves.get(name)) is None:
            continue
        effect, said = leading_effect(whole, name), sentence(words, name)
        heights = np.array(curve.values[curve.output])[[p is not None for p in curve.points]]
        rises = np.triu(heights - heights[:, None])
        if finding.direction in ("up", "down"):
            sign = 1 if finding.direction == "up" else -1
            assert sign * (effect.estimate - effect.null) > 0
            assert (" rises" in said, " falls" in said) == (sign > 0, sign < 0)
            assert sizes(effect)[1] in said
            assert sign * (heights[curve.path[1]] - heights[curve.path[0]]) >= 0
            assert (sign * rises).max() >= 2 * (-sign * rises).max()
        elif finding.direction == "mixed" and len(curve.path) == 2:
            assert "missing" in said or "depends on" in said or "acts together" in said
        elif finding.direction == "mixed":
            assert " rises" in said
            assert " falls" in said
    for name, relation in whole.others.items():
        if (effect := leading_effect(whole, name)) and effect.shape != "curve":
            assert effect.is_clear == (relation in ("related", "suggestive"))
    assert all(sentence(words, name) for name in words.info.adjust if X[name].nunique() > 1)
    assert all(pair_sentence(pair, words) for pair in whole.pairs)
    assert bool(effects_table(words, 48)) == bool(whole.curves)
    return words


@pytest.mark.parametrize("seed", range(21))
def test_direction_sign_sentence_and_curve_agree(describe, seed):
    check(describe, seed)


@pytest.mark.slow
def test_they_agree_in_many_more_studies_and_can_be_drawn(describe):
    for seed in range(21, 140):
        words = check(describe, seed)
        if seed % 10 == 0 and words.explanation.curves:
            with drawing(pdf=False):
                assert forest_plot(words).svg
                assert curves_chart(list(words.explanation.curves), words).svg
