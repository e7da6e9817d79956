"""Runs docs/extending.md as it is written."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "extending.md").read_text()
COMMANDS = [
    shlex.split(line)
    for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    for line in block.splitlines()
]


@pytest.fixture
def tutorial(quick):
    for name, text in re.findall(r"<!-- file: (\S+) -->\n```\w+\n(.*?)```", PAGE, re.DOTALL):
        (quick.folder / name).write_text(text)
    return quick


def command(out):
    return next(words[1:] for words in COMMANDS if f"out={out}" in words)


def test_yaml_files(tutorial):
    results = tutorial.run(*command("from-yaml")).results
    assert results[["n_selected", "n_train"]].drop_duplicates().to_numpy().tolist() == [[3, 140]]


@pytest.mark.slow
def test_python_files(tutorial):
    recall = tutorial.run(*command("from-python")).results.groupby("method")["recall"].mean()
    assert recall["correlation[threshold=0.3]"] == 1
    assert recall["correlation[threshold=0.9]"] == 0


@pytest.mark.slow
def test_a_package(tutorial, tmp_path_factory, monkeypatch):
    installed, elsewhere = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("elsewhere")
    install = next(words for words in COMMANDS if words[0] == "pip")
    offline = ["--no-index", "--no-build-isolation", "--quiet", f"--target={installed}"]
    subprocess.run([sys.executable, "-m", *install, *offline], check=True)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    monkeypatch.chdir(elsewhere)
    process = tutorial.start(*command("from-package"))
    assert process.wait() == 0, process.stderr.read()
    assert pd.read_csv("from-package/results.csv")["recall"].eq(1).all()


def test_the_python_examples(tutorial, monkeypatch):
    monkeypatch.syspath_prepend(tutorial.folder)
    names = {}
    for code in re.findall(r"<!-- run -->\n```python\n(.*?)```", PAGE, re.DOTALL):
        exec(code, names)
    anova = names["results"].query("method == 'anova'")
    assert anova["accuracy"].mean() > 0.9
    assert all("flavanoids" in chosen and len(chosen) == 4 for chosen in anova["selected"])
    assert "check_method" in names


def test_a_function(tutorial):
    assert tutorial.run(*command("from-function")).results["recall"].eq(1).all()


@pytest.mark.slow
def test_a_metric_a_splitter_and_a_downstream_model(tutorial):
    results = tutorial.run(*command("from-parts")).results
    assert results["n_train"].tolist() == [50, 100, 150] * 2
    worst = results.groupby("method")["worst_error"].mean()
    assert worst["strongest[downstream=linear]"] < worst["strongest[downstream=tree]"]
    assert results["explained_variance"].ge(results["r2"] - 1e-9).all()


@pytest.mark.slow
def test_a_built_in_is_one_file_and_its_yaml(tutorial, monkeypatch):
    """In a copy of the source, as docs/architecture.md says."""
    source = tutorial.folder / "source"
    for folder in "benchbed", "conf", "plugins", "datasets":
        shutil.copytree(DOCS.parent / folder, source / folder)
    page = (DOCS / "architecture.md").read_text()
    for name, text in re.findall(r"<!-- file: (\S+) -->\n```\w+\n(.*?)```", page, re.DOTALL):
        (source / name).write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(source))
    [line] = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    process = tutorial.start(*shlex.split(line)[1:], "out=built-in")
    assert process.wait() == 0, process.stderr.read()
    results = pd.read_csv("built-in/results.csv")
    assert results["n_test"].tolist() == [89, 89]
    assert results["error_rate"].tolist() == pytest.approx(list(1 - results["accuracy"]))
    assert results["accuracy"].min() > 0.85
