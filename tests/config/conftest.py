from textwrap import dedent

import pytest
import yaml


@pytest.fixture
def write(bench):
    def write(name, text):
        path = bench.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip(), encoding="utf-8")
        return name

    return write


@pytest.fixture
def jobs(bench):
    """What `--cfg job` prints for these words."""

    def jobs(*words):
        outcome = bench.run("out=null", *words, "--cfg", "job")
        return list(yaml.safe_load_all(outcome.out))

    return jobs


@pytest.fixture
def refusal(bench):
    """The message of a command that must stop with nothing written."""

    def refusal(*words):
        before = set(bench.folder.rglob("*"))
        message = bench.run("out=null", *words, status=2).err
        assert set(bench.folder.rglob("*")) == before
        return message

    return refusal
