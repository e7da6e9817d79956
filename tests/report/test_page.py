import re
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from benchbed.results.study import Cell, Job, Published, Variant

pytestmark = pytest.mark.filterwarnings("error")
SLOW = pytest.mark.slow
FRONT = np.array([[1, 0.9, 0.8, 0], [2, 0.4, 0.5, 1], [3, 0.1, 0.6, 0]])


def words_in(out, figure):
    texts = ElementTree.parse(out / "figures" / f"{figure}.svg").iterfind(".//{*}text")
    return [text.text for text in texts]


def names_in(folder):
    return {path.stem for path in folder.iterdir()}


@pytest.fixture
def drawn(monkeypatch):
    """The figures that are saved, in order."""
    figures, save = [], Figure.savefig

    def recording(figure, *args, **kwargs):
        if figure not in figures:
            figures.append(figure)
        save(figure, *args, **kwargs)

    monkeypatch.setattr(Figure, "savefig", recording)
    return figures


def test_a_comparison_has_its_figures_and_tables(make, tmp_path):
    study = make.grid({"a": 0.9, "b": 0.8, "c": 0.7}, 6, make.info(n_true=2), commands=["go now"])
    page = make.report(study, tmp_path).read_text()
    figures = {"standings", "critical-difference", "box-plots", "score-by-size", "score-by-time"}
    assert names_in(tmp_path / "figures") == figures
    assert names_in(tmp_path / "tables") >= {
        *("scores", "ranks", "pairs", "intervals", "fdr", "recall", "n_selected", "stability"),
        *("fit_seconds", "frequency-set0"),
    }
    assert page.index("a has the best mean rank") < page.index("<figure") < page.index("go now")
    assert "a (1.00)" in words_in(tmp_path, "critical-difference")
    assert "guessing" in (tmp_path / "tables" / "scores.md").read_text()


def test_names_stay_text_in_figures_and_file_names(make, tmp_path):
    info = make.info([*make.awkward, "bell\x07"])
    jobs = [
        make.job(method, "../$d^$", info, keep=[1] * 13, extras={"pareto_front": FRONT})
        for method in ("_$m^$", "<m>")
    ]
    before = matplotlib.rcParams["text.parse_math"]
    make.report(make.study(jobs, info), tmp_path)
    assert set(words_in(tmp_path, "frequency-d")) >= set(make.awkward)
    assert {"_$m^$", "<m>"} <= set(words_in(tmp_path, "score-by-size"))
    assert "chosen" in words_in(tmp_path, "pareto-front")
    assert "a_b$" in words_in(tmp_path, "feature-weights")
    assert matplotlib.rcParams["text.parse_math"] == before


def test_each_noise_feature_gets_a_curve_for_each_design(make, tmp_path, drawn):
    infos, jobs = {}, []
    for width, n_true in ((2, 1), (5, 3)):
        for noise in (1, 0):
            dataset = Variant("nn", {"n_features": width, "n_true": n_true, "noise_var": noise})
            info = infos[dataset.label] = make.info(width, n_true=n_true)
            jobs.append(make.job("m", dataset, info, None, keep=[1] * n_true + [noise, 0]))
    make.report(make.study(jobs, infos), tmp_path)
    noise = next(figure for figure in drawn if figure.get_supylabel() == "Selection rate")
    curves = {axes.get_title(): axes.lines[0].get_xydata().tolist() for axes in noise.axes}
    assert curves == {
        "x1 of nn[n_features=2,n_true=1]": [[0, 0], [1, 1]],
        "x3 of nn[n_features=5,n_true=3]": [[0, 0], [1, 1]],
        "x4 of nn[n_features=5,n_true=3]": [[0, 0], [1, 0]],
    }
    assert not any("by-n_" in name for name in names_in(tmp_path / "figures"))


def test_published_figures_are_marked_on_a_log_axis(make, tmp_path, drawn):
    info = make.info()
    datasets = [Variant(name, {"width": width}) for name in "de" for width in (2, 64, 2048)]
    published = [
        Published("Paper", "rival", "accuracy", 0.25, dataset="e", where={"width": 2048}),
        Published("Paper", "rival", "accuracy", 0.5, dataset="e"),
    ]
    jobs = [make.job("m", dataset, info, keep=None) for dataset in datasets]
    make.report(make.study(jobs, info, published=published), tmp_path)
    first, second = drawn[0].axes
    assert second.get_xscale() == "log"
    assert len(first.lines) == 1
    assert [line.get_xydata().tolist() for line in second.lines[1:]] == [[[2048, 0.25]]]
    assert "rival, published" in words_in(tmp_path, "accuracy-by-width")


def test_the_same_study_gives_the_same_page(make, tmp_path):
    first, second = (make.report(make.grid({"a": 0.9}, 1), tmp_path / name) for name in "12")
    assert first.read_bytes() == second.read_bytes()


def test_a_method_that_only_ranks_shows_its_ranking(make, tmp_path):
    info = make.info(5000)
    cell = Cell(0, "ok", scores=np.arange(5000.0))
    make.report(make.study([Job(Variant("m"), Variant("d"), [cell])], info), tmp_path)
    features = [word for word in words_in(tmp_path, "ranking") if word.startswith("x")]
    assert features == [f"x{at}" for at in range(4999, 4979, -1)]


@pytest.mark.parametrize("unit", [1e300, 1e-300])
def test_a_target_in_extreme_units_prints_and_plots_as_any_other(make, tmp_path, unit):
    info = make.info(task="regression")
    variants = [Variant("m", {"k": k}) for k in (1, 2)]
    one = make.study([make.job(v, "d", info, 0.7 + at / 5) for at, v in enumerate(variants)], info)
    for at, study in enumerate([one, make.grid({"a": 0.9, "b": 0.7}, 6, info)]):
        out = tmp_path / str(at)
        plain, scaled = (make.summary(make.in_units(study, each), out) for each in (1, unit))
        assert scaled["decision"]["p_value"] == pytest.approx(plain["decision"]["p_value"])
        assert np.divide(scaled["scores"][0]["interval"], unit) == pytest.approx(
            plain["scores"][0]["interval"]
        )
        make.report(make.in_units(study, unit), out)
        tables = " ".join(path.read_text() for path in out.glob("tables/*.md"))
        assert not re.search(r"\d{8}|\binf\b|\bnan\b", tables)
        for figure in ("box-plots",) if at else ("splits", "score-by-size", "rmse-by-k"):
            ticks = [float(word) for word in words_in(out, figure) if re.search(r"\de[-+]", word)]
            assert len(set(ticks)) >= 2
            assert all(0.05 < tick / unit < 5 for tick in ticks)


def test_calibration_is_drawn_against_the_diagonal(make, tmp_path, drawn):
    study = make.calibration({"kept": 0.5, "broken": 3}, bases="abcdefgh")
    make.report(study, tmp_path)
    kept, broken, diagonal = drawn[0].axes[0].lines
    assert kept.get_xydata() == pytest.approx(np.array([[0.05, 0.025], [0.1, 0.05], [0.2, 0.1]]))
    assert broken.get_ydata() == pytest.approx([0.15, 0.3, 0.6])
    assert list(diagonal.get_xdata()) == list(diagonal.get_ydata())
    assert drawn[1].axes[0].lines[0].get_ydata() == pytest.approx([0.15, 0.2, 0.3])
    assert {"kept", "broken", "Power"} <= set(words_in(tmp_path, "power"))


def test_no_marker_is_clipped_or_hides_another(make, tmp_path, drawn):
    info = make.info()
    jobs = [make.job(m, "d", info, keep=[1], metrics={"accuracy": 1.0}) for m in "abcdefghi"]
    make.report(make.study(jobs, info), tmp_path)
    (axes,) = next(f for f in drawn if f.get_supxlabel() == "Features used").axes
    assert len({(line.get_marker(), line.get_markersize()) for line in axes.lines}) == 9
    assert all(line.get_fillstyle() == "none" and not line.get_clip_on() for line in axes.lines)
    assert axes.get_ylim()[1] > 1


def test_sets_and_their_metrics_appear_where_a_method_reports_sets(make, tmp_path):
    info, metrics = make.info(n_true=2), {"set_fdr": 0.125, "set_size": 1.5}
    plain = make.job("plain", "d", info, metrics=metrics)
    assert "FDR of sets" not in make.report(make.study([plain], info), tmp_path).read_text()
    sets = {"sets": [["x1", "x4"], ["x0"]], "set_probabilities": [0.9, 0.97]}
    job = make.job("m", "d", info, splits=3, metrics=metrics, **sets)
    job.cells[0] = replace(job.cells[0], sets=[["x4", "x1"]], set_probabilities=[0.6])
    study = make.study([plain, job], info)
    assert "FDR of sets" in make.report(study, tmp_path).read_text()
    table = (tmp_path / "tables" / "sets-d.md").read_text()
    assert "| m | x1 or x4 | 3 of 3 | 80% |\n| m | x0 | 2 of 3 | 97% |" in table
    assert "x1 or x4: one finding in 3 of 3 splits" in make.words(study)


@pytest.mark.parametrize("seed", [0, 1, 2, *(pytest.param(n, marks=SLOW) for n in range(3, 14))])
def test_any_mix_of_gaps_is_reported(make, tmp_path, seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    datasets = pick(["d"], ["d", "e"], [Variant("d", {"k": v}) for v in pick((1, 2), ("u", None))])
    methods = pick(["a"], ["a", "b", "c"], [Variant("a", {"top_k": k}) for k in (1, 2)])
    jobs, infos = [], {}
    for dataset in datasets:
        info = make.info(pick(1, 3), pick("multiclass", "regression"), pick(0, 1))
        for method in methods:
            job = make.job(
                method,
                dataset,
                info,
                pick(0.9, 0.9, 0.9, None),
                pick(None, [0], [1, 0.5]),
                splits=pick(1, 3, 3),
                fail=pick([], [], [0], [0, 1, 2]),
            )
            jobs.append(job)
            infos[job.dataset.label] = info
    config = {"stats": {"metric": pick(None, None, "auc", "fdr", "n_selected", "stability")}}
    study = make.study(jobs, infos, config=config)
    if pick(False, True):
        study = replace(study, references={jobs[0].dataset.label: jobs[0]})

    make.summary(study, tmp_path)
    page, text = make.report(study, tmp_path).read_text(), make.words(study)
    failed = any(cell.status == "failed" for job in jobs for cell in job.cells)
    assert ("Diverged" in page) == ("Diverged" in text) == failed
    tables = " ".join(path.read_text() for path in tmp_path.glob("tables/*.md"))
    assert "nan" not in f"{text} {tables}".split()
