"""The forms in which the ensemble's networks see a table."""

import numpy as np

from benchbed.design.covariates import covariate_curves
from benchbed.model import steps as s

#: Values further from the median than this many median deviations grow only logarithmically.
BEND = 6.0
KNOTS = 101


class LogTails:
    """Each column with its far tails pulled in, and standardised."""

    def __init__(self, X: np.ndarray) -> None:
        #: The column of `X` that each input comes from, ascending.
        self.sources = np.arange(X.shape[1])
        self._centre = np.median(X, axis=0)
        distances = np.abs(X - self._centre)
        # The median of the distances that are not 0, so that sparse columns keep their shape.
        typical = [np.median(column[column > 0]) if column.any() else 1 for column in distances.T]
        self._bend = BEND * np.array(typical)
        pulled = self._pull(X)
        self._mean, self._scale = pulled.mean(axis=0), np.maximum(pulled.std(axis=0), 1e-12)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.asarray((self._pull(X) - self._mean) / self._scale)

    def steps(self) -> list[s.Step]:
        """`__call__`, for a saved model."""
        return [
            s.Scale(1 / self._bend, -self._centre / self._bend),
            s.Apply("log_tails"),
            s.Scale(1 / self._scale, -self._mean / self._scale),
        ]

    def _pull(self, X: np.ndarray) -> np.ndarray:
        z = (X - self._centre) / self._bend
        return np.asarray(np.clip(z, -1, 1) + np.sign(z) * np.log(np.maximum(np.abs(z), 1)))


class WithRanks(LogTails):
    """Also the rank of each column with over two values, and its square.

    A ring or a bump then takes one hidden unit, where plain inputs need many.
    """

    def __init__(self, X: np.ndarray) -> None:
        super().__init__(X)
        columns = self.sources.tolist()
        self._ranks = {j: _rank_curve(X[:, j]) for j in columns if len(np.unique(X[:, j])) > 2}
        self.sources = np.repeat(self.sources, [3 if j in self._ranks else 1 for j in self.sources])

    def __call__(self, X: np.ndarray) -> np.ndarray:
        inputs = []
        for j, tamed in enumerate(super().__call__(X).T):
            inputs.append(tamed)
            if j in self._ranks:
                rank = np.interp(X[:, j], *self._ranks[j])
                inputs += [rank, rank**2 - 1]
        return np.column_stack(inputs)

    def steps(self) -> list[s.Step]:
        branches, sources = [super().steps()], list(range(len(self._centre)))
        for j, (knots, ranks) in self._ranks.items():
            rank = s.Spline(j, knots, 1, ranks[:, None])
            branches += [[rank], [rank, s.Apply("square"), s.Scale(1.0, -1.0)]]
            sources += [j, j]
        return [s.Join(branches), s.Take(np.argsort(sources, kind="stable"))]


class WithCurves(LogTails):
    """Also the covariate basis of each column in the mask `curved`, standardised."""

    def __init__(self, X: np.ndarray, curved: np.ndarray, cases: int) -> None:
        super().__init__(X)
        branches, sources = [super().steps()], self.sources.tolist()
        for curve in covariate_curves(X, np.flatnonzero(curved), cases):
            values = curve(X)
            scale = np.maximum(values.std(axis=0), 1e-12)
            spline = s.Spline(curve.column, curve.knots, curve.degree, curve.coefficients / scale)
            branches.append([spline, s.Scale(1.0, -values.mean(axis=0) / scale)])
            sources += [curve.column] * len(scale)
        self._steps = [s.Join(branches), s.Take(np.argsort(sources, kind="stable"))]
        self.sources = np.sort(sources)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return s.run(self._steps, X)

    def steps(self) -> list[s.Step]:
        return self._steps


def _rank_curve(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some of the column's values, and their mid-ranks scaled to a variance of about 1."""
    ordered = np.sort(column)
    knots = np.unique(ordered[np.linspace(0, len(column) - 1, KNOTS).astype(int)])
    ranks = np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")
    return knots, np.sqrt(3) * (ranks / len(column) - 1)
