"""Checking the method on outcomes that are planted on the table's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import log_ndtr
from scipy.stats import rankdata

from benchbed import sparsity
from benchbed.data.encoded import Encoded
from benchbed.data.planting import LEARNED, Planting, lesson, plant
from benchbed.data.sparse_frame import SparseFrame
from benchbed.errors import UserError
from benchbed.explanation.dependence import Noise
from benchbed.explanation.fitting import Regression
from benchbed.explanation.outcome import Outcome
from benchbed.explanation.procedure import Procedure
from benchbed.explanation.structure import covariates_alone
from benchbed.explanation.terms import Basis
from benchbed.metrics.scoring import measure
from benchbed.outcomes import Family
from benchbed.results.explanation import Audit, Explanation
from benchbed.survival import concordance
from benchbed.tasks import censored

_MAX_TRUE = 20
#: In a sparse table, outcomes are planted among this many of the fullest columns.
_SPARSE_COLUMNS = 300
_LEAST_SIGNAL, _MOST_SIGNAL = 0.02, 0.95


@dataclass(frozen=True, eq=False)
class Auditor:
    """An outcome is like the target: in its kind, its strength, its number of true columns, its
    relation to the adjusted columns and the dependence of its errors. The design stays as it is."""

    procedure: Procedure
    #: The candidates.
    frame: pd.DataFrame
    data: Encoded
    n_true: int
    #: The share of the variance that the true columns explain.
    signal: float
    #: For each row, what the adjusted columns add.
    background: np.ndarray
    noise: Noise
    #: What the teachers learn. Without findings there is nothing to learn, and shapes are planted.
    target: np.ndarray | None

    @classmethod
    def like(
        cls,
        procedure: Procedure,
        frame: pd.DataFrame,
        data: Encoded,
        explanation: Explanation,
        regression: Regression,
    ) -> "Auditor":
        """With no findings, the signal beside the covariates is the least that could be shown."""
        task, n_findings = data.schema.task, len(explanation.findings)
        noise = Noise.like(regression.working[0][0] / regression.weights, regression.basis.data)
        alone = covariates_alone(Basis(data), Outcome.of(data, ""))
        background = alone.X[:, 1:] @ alone.glm.coefficients[1:, 0]
        background -= background.mean()
        share = min(_signal(task, _score(alone)), 0.9) if (spread := background.std()) else 0.0
        signal = explanation.detectable_correlation**2
        if explanation.explained is not None:
            signal = _signal(task, explanation.explained) - share
        signal = np.clip(signal, _LEAST_SIGNAL, _MOST_SIGNAL - share)
        if isinstance(frame, SparseFrame):
            n_columns = min(_SPARSE_COLUMNS, sparsity.DENSE_CELLS // len(frame))
            frame = frame.at(sparsity.fullest(frame.matrix, n_columns)).dense()
        frame = frame.drop(columns=list(data.covariate_names), errors="ignore")
        count = int(np.clip(min(n_findings, frame.shape[1] // 2), 1, _MAX_TRUE))
        background *= np.sqrt(share) / (spread or 1)
        target = lesson(data.y, task) if n_findings else None
        return cls(procedure, frame, data, count, float(signal), background, noise, target)

    def run(self, outcome: int) -> dict[str, float]:
        """Fits the method, so it runs in a worker."""
        rng = np.random.default_rng([self.procedure.seed, outcome])
        settings = Planting("mixed" if self.target is None else LEARNED, self.n_true, signal=1)
        try:
            effect, roles = plant(self.frame, rng, settings, self.target)
        except UserError:  # Too few columns can carry an effect, so take those that can.
            effect, roles = plant(self.frame, rng, replace(settings, n_true=None), self.target)
        y = self._outcome(np.sqrt(self.signal) * effect + self.background, rng)
        _, record = self.procedure.select(replace(self.data, y=y, roles=roles))
        if record.selected is None:
            raise UserError("The method selects no columns. Use one that does, or method.top_k.")
        return measure(record)[0] | {"n_true": len(roles.true)}

    def _outcome(self, mean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        task, noise = self.data.schema.task, self.noise.draw(self.data, rng)
        spread = np.sqrt(1 - self.signal - self.background.var())
        if task.is_censored:
            # Exponential times with proportional hazards, censored independently and as often.
            logs = np.log(-log_ndtr(noise)) - mean / spread * np.pi / np.sqrt(6)
            ends = rng.permutation(logs)
            ends += np.quantile(logs - ends, self.data.y["event"].mean())
            return censored(rankdata(np.minimum(logs, ends)), logs <= ends)
        y = mean + spread * noise
        # The same classes, as common.
        return np.asarray(
            np.sort(self.data.y)[np.argsort(np.argsort(y))] if task.has_classes else y
        )

    def summary(self, results: Sequence[dict[str, float]]) -> Audit:
        values = np.array([[each["set_fdr"], each["set_recall"]] for each in results])
        errors = [None, None]
        if len(values) > 1:
            errors = (values.std(axis=0, ddof=1) / np.sqrt(len(values))).tolist()
        n_true = int(results[0]["n_true"])
        return Audit(len(values), n_true, self.signal, *values.mean(axis=0).tolist(), *errors)


def _score(regression: Regression) -> float:
    """R², or the concordance, in the rows that it was fitted on."""
    outcome, glm, weights = regression.outcome, regression.glm, regression.weights
    if outcome.task.is_censored:
        return float(np.nan_to_num(concordance(regression.basis.data.y, glm.outputs, weights)))
    observed = outcome.observed()
    guesses = glm.loss.expected(glm.outputs), np.average(observed, axis=0, weights=weights)
    left, total = (np.sum(weights @ (observed - guess) ** 2) for guess in guesses)
    return float(1 - left / total)


def _signal(task: Family, score: float) -> float:
    """The share of an underlying number's variance that is explained, at this score."""
    if task.is_censored:
        # Two normal numbers with a correlation r have a concordance of 1/2 + asin(r) / pi.
        return float(np.sin(np.pi * max(score - 0.5, 0)) ** 2)
    # Cutting a number into classes hides some of it: R² becomes about 2 asin(signal) / pi.
    return float(np.sin(np.pi / 2 * max(score, 0))) if task.has_classes else max(score, 0)
