"""Checking the method on outcomes that are planted on the table's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import log_ndtr
from scipy.stats import rankdata

from benchbed.data.encoded import Encoded
from benchbed.data.planting import Planting, plant
from benchbed.errors import UserError
from benchbed.explanation.dependence import Noise
from benchbed.explanation.outputs import Outputs
from benchbed.explanation.procedure import Procedure
from benchbed.explanation.relations import from_adjusted
from benchbed.metrics.scoring import measure
from benchbed.results.explanation import Audit
from benchbed.tasks import censored

_MAX_TRUE = 20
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

    @classmethod
    def like(
        cls,
        procedure: Procedure,
        frame: pd.DataFrame,
        target: Outputs,
        n_findings: int,
        signal: float,
        noise: Noise,
    ) -> "Auditor":
        """`signal` is that of the findings and the adjusted columns, or if there are no findings
        that to plant beside the adjusted columns."""
        data, centred = target.data, target.residuals(target.means())
        background = from_adjusted(data, centred)
        share = min(target.signal(max(target.score(target.means() + background), 0)), 0.9)
        background = background[:, 0] - background[:, 0].mean()
        if not (spread := background.std()) > 1e-9 * centred.std():
            share, spread = 0.0, 1.0
        signal = np.clip(signal - share * bool(n_findings), _LEAST_SIGNAL, _MOST_SIGNAL - share)
        frame = frame.drop(columns=list(data.covariate_names))
        count = int(np.clip(min(n_findings, frame.shape[1] // 2), 1, _MAX_TRUE))
        background *= np.sqrt(share) / spread
        return cls(procedure, frame, data, count, float(signal), background, noise)

    def run(self, outcome: int) -> dict[str, float]:
        """Fits the method, so it runs in a worker."""
        rng = np.random.default_rng([self.procedure.seed, outcome])
        try:
            effect, roles = plant(self.frame, rng, Planting(n_true=self.n_true, signal=1))
        except UserError:  # Too few columns can carry an effect, so take those that can.
            effect, roles = plant(self.frame, rng, Planting(signal=1))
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
