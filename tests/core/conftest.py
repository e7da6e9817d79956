import numpy as np
import pandas as pd
import pytest

from benchbed.data import Dataset
from benchbed.data.encoded import encode


@pytest.fixture
def encoded():
    def make(columns, y=None, task="multiclass", **rest):
        table = pd.DataFrame(columns)
        return encode(Dataset(table, np.arange(len(table)) % 2 if y is None else y, task, **rest))

    return make
