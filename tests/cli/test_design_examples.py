"""Runs docs/study-designs.md as it is written."""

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
