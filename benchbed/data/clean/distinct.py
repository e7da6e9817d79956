"""A column as its different cells, so that each is interpreted once."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchbed.data.read.cells import text_of


class Distinct(NamedTuple):
    #: Trimmed, in order of first appearance. An empty or null cell is "".
    text: pa.Array
    counts: np.ndarray
    #: For each row, the position of its cell in `text`.
    places: np.ndarray

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        encoded = pc.fill_null(text_of(column), "").dictionary_encode()
        places = encoded.indices.to_numpy()
        return cls(encoded.dictionary, np.bincount(places), places)

    def isin(self, cells: tuple[str, ...]) -> np.ndarray:
        return np.asarray(pc.is_in(self.text, pa.array(cells, self.text.type)).to_numpy(False))

    def where(self, mask: np.ndarray) -> list[str]:
        return list(self.text.filter(mask).to_pylist())
