"""Runs docs/extending.md as it is written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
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


def test_python_files(tutorial):
    recall = tutorial.run(*command("from-python")).results.groupby("method")["recall"].mean()
    assert recall["correlation[threshold=0.3]"] == 1
    assert recall["correlation[threshold=0.9]"] == 0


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
