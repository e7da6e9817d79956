"""The regression on given findings, with no method and no splits."""

import numpy as np
import pandas as pd
import pytest

from benchbed.data import Dataset
from benchbed.data.encoded import encode
from benchbed.explanation.describe import Claim, Describer
from benchbed.report.answer.vocabulary import Vocabulary
from benchbed.results.study import DatasetInfo


def described(X, y, task, findings=(), interactions=(), **design):
    """The words of an answer, which hold its explanation. A finding may be a list of names."""
    X = pd.DataFrame(X)
    dataset, place = Dataset(X, y, task, **design), list(X).index
    claims = [Claim([*map(place, np.atleast_1d(each))]) for each in findings]
    together = [[*map(place, each)] for each in interactions]
    explanation = Describer(encode(dataset), "y", 0).describe(claims, together)[0]
    parts = {part: part[:-1] for part in ("groups", "weights") if part in design}
    info = DatasetInfo(task, len(X), list(X), adjust=dataset.adjust, design=parts)
    return Vocabulary(info, explanation)


@pytest.fixture(scope="session")
def describe():
    return described
