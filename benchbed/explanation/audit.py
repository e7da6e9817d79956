"""Checking the method on outcomes that are planted on the table's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchbed.data.encoded import Encoded
from benchbed.data.planting import Planting, plant
from benchbed.errors import UserError
from benchbed.explanation.procedure import Procedure
from benchbed.metrics.scoring import measure
from benchbed.results.explanation import Audit

_MAX_TRUE = 20


@dataclass(frozen=True, eq=False)
class Auditor:
    """An outcome has as many true columns as there are findings, and the target's strength."""

    procedure: Procedure
    frame: pd.DataFrame
    data: Encoded
    n_findings: int
    #: The held-out R² of the findings.
    explained: float

    @property
    def signal(self) -> float:
        share = float(np.clip(self.explained, 0.02, 0.95))
        # Cutting a number into classes hides some of it: R² becomes about 2 asin(signal) / pi.
        return float(np.sin(np.pi / 2 * share)) if self.data.schema.task.has_classes else share

    def run(self, outcome: int) -> dict[str, float]:
        """Fits the method, so it runs in a worker."""
        rng = np.random.default_rng([self.procedure.seed, outcome])
        count = int(np.clip(min(self.n_findings, self.frame.shape[1] // 2), 1, _MAX_TRUE))
        try:
            y, roles = plant(self.frame, rng, Planting(n_true=count, signal=self.signal))
        except UserError:  # Too few columns can carry an effect, so take those that can.
            y, roles = plant(self.frame, rng, Planting(signal=self.signal))
        if self.data.schema.task.has_classes:
            y = np.sort(self.data.y)[np.argsort(np.argsort(y))]  # The same classes, as common.
        _, record = self.procedure.select(replace(self.data, y=y, roles=roles))
        if record.selected is None:
            raise UserError("The method selects no columns. Use one that does, or method.top_k.")
        return measure(record)[0] | {"n_true": len(roles.true)}

    def summary(self, results: Sequence[dict[str, float]]) -> Audit:
        values = np.array([[each["set_fdr"], each["set_recall"]] for each in results])
        errors = [None, None]
        if len(values) > 1:
            errors = (values.std(axis=0, ddof=1) / np.sqrt(len(values))).tolist()
        n_true = int(results[0]["n_true"])
        return Audit(len(values), n_true, self.signal, *values.mean(axis=0).tolist(), *errors)
