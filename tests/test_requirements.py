"""pyproject.toml allows no library under which the manual would be untrue."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


# Before these, `l1_ratio` alone does not choose the penalty, and trees load as untrusted.
@pytest.mark.parametrize(("name", "too_old"), [("scikit-learn", "1.7.2"), ("skops", "0.15.0")])
def test_a_release_that_behaves_otherwise_is_ruled_out(name, too_old):
    [required] = (each for each in map(Requirement, PROJECT["dependencies"]) if each.name == name)
    assert too_old not in required.specifier
