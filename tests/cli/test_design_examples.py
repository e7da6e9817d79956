"""Runs docs/study-designs.md and docs/outcomes.md as they are written."""

import re
import shlex
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "study-designs.md").read_text()
COMMANDS = [shlex.split(line) for line in re.findall(r"```sh\nbenchbed (.*)", PAGE)]


@pytest.mark.slow
@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[-1])
def test_each_command_finds_the_true_columns(quick, words):
    exec(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[0], {})
    found = quick.run(*words, "protocol.repeats=2", "n_jobs=1").table("findings.csv")
    by_age = set() if "dataset.adjust=age" in words else {"age"}
    assert set(found["feature"]) == {"dose", "marker"} | by_age


@pytest.mark.slow
def test_the_claims_are_counts_per_policy(quick):
    page = (Path(__file__).parents[2] / "docs" / "outcomes.md").read_text()
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    [command] = re.findall(r"```sh\nbenchbed (.*)", page)
    outcome = quick.run(*shlex.split(command), "protocol.repeats=2", "n_jobs=1")
    assert list(outcome.table("findings.csv")["feature"]) == ["mileage"]
    assert outcome.results["poisson_deviance"].notna().all()
