from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from benchbed.report.files import write_tables
from benchbed.report.page import write_report
from benchbed.results.study import Cell, Job, Published, Variant

pytestmark = pytest.mark.filterwarnings("error")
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
        figures.append(figure)
        save(figure, *args, **kwargs)

    monkeypatch.setattr(Figure, "savefig", recording)
    return figures


def test_a_comparison_has_its_figures_and_tables(make, tmp_path):
    study = make.grid({"a": 0.9, "b": 0.8, "c": 0.7}, 6, make.info(n_true=2), commands=["go now"])
    page = write_report(study, tmp_path).read_text()
    assert names_in(tmp_path / "figures") == {"critical-difference", "box-plots", "score-by-size"}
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
        make.job(method, "../$d^$", info, keep=[1] * 13, pareto_front=FRONT)
        for method in ("_$m^$", "<m>")
    ]
    before = matplotlib.rcParams["text.parse_math"]
    write_report(make.study(jobs, info), tmp_path)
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
    write_report(make.study(jobs, infos), tmp_path)
    curves = {axes.get_title(): axes.lines[0].get_xydata().tolist() for axes in drawn[0].axes}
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
    write_report(make.study(jobs, info, published=published), tmp_path)
    first, second = drawn[0].axes
    assert second.get_xscale() == "log"
    assert len(first.lines) == 1
    assert [line.get_xydata().tolist() for line in second.lines[1:]] == [[[2048, 0.25]]]
    assert "rival, published" in words_in(tmp_path, "accuracy-by-width")


def test_only_our_own_stale_files_are_removed(make, tmp_path):
    write_report(make.grid({"a": 0.9, "b": 0.8}, 6), tmp_path)
    (tmp_path / "figures" / "mine.svg").write_text("mine")
    (tmp_path / "tables" / "ranks.tex").write_text("edited")
    write_report(make.grid({"a": 0.9}, 1), tmp_path)
    assert names_in(tmp_path / "figures") == {"mine", "splits", "frequency-set0"}
    assert (tmp_path / "tables" / "ranks.tex").read_text() == "edited"
    assert not (tmp_path / "tables" / "ranks.md").exists()


def test_the_same_study_gives_the_same_page(make, tmp_path):
    first, second = (write_report(make.grid({"a": 0.9}, 1), tmp_path / name) for name in "12")
    assert first.read_bytes() == second.read_bytes()


def test_a_method_that_only_ranks_shows_its_ranking(make, tmp_path):
    info = make.info(5000)
    cell = Cell(0, "ok", scores=np.arange(5000.0))
    write_report(make.study([Job(Variant("m"), Variant("d"), [cell])], info), tmp_path)
    features = [word for word in words_in(tmp_path, "ranking") if word.startswith("x")]
    assert features == [f"x{at}" for at in range(4999, 4979, -1)]


@pytest.mark.parametrize("seed", range(14))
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

    write_tables(study, tmp_path)
    page, text = write_report(study, tmp_path).read_text(), make.words(study)
    failed = any(cell.status == "failed" for job in jobs for cell in job.cells)
    assert ("Diverged" in page) == ("Diverged" in text) == failed
    tables = " ".join(path.read_text() for path in tmp_path.glob("tables/*.md"))
    assert "nan" not in f"{text} {tables}".split()
