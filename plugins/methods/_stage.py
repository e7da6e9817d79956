"""One tuned stage of a group lasso: a sweep over lambda, a choice, and the fit on all rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchbed.nn.jobs import Fit
from benchbed.nn.network import Network
from benchbed.plugins.methods._tuning import Plan, Sweep, Trainer, checked


@dataclass(frozen=True, eq=False)
class Stage:
    #: Descending, for the scaled target.
    lambdas: np.ndarray
    #: None for a single lambda.
    sweep: Sweep | None
    chosen: int
    fit: Fit

    def networks(self) -> list[Network]:
        """One per part, at the chosen lambda."""
        return [*(self.sweep.networks[self.chosen] if self.sweep else []), self.fit.network]

    def warn(self, selects_any: bool) -> None:
        """Say where the grid, and not the data, may have decided."""
        sweep, last = self.sweep, len(self.lambdas) - 1
        if sweep is None:
            return
        messages = []
        if not np.isfinite(sweep.errors).all():
            messages.append("Training diverged at some lambdas, which were left out of the choice.")
        if self.chosen == 0 and selects_any:
            messages.append(
                "The largest lambda won, at the edge of the grid. A larger one in lambdas may "
                "select fewer features."
            )
        if sweep.is_empty(last) and np.isfinite(self.lambdas[0]):
            messages.append(
                "Even the smallest lambda, at the edge of the grid, selects nothing. Add smaller "
                "ones to lambdas."
            )
        elif self.chosen == last:
            gap, standard_error = sweep.gap(last - 1, last)
            if gap > max(2 * standard_error, sweep.negligible):
                messages.append(
                    "The smallest lambda won, at the edge of the grid, with the error still "
                    "falling. Give lambdas that reach lower."
                )
        for message in messages:
            warnings.warn(message, stacklevel=2)


def tuned_stage(
    trainer: Trainer,
    lambdas: np.ndarray,
    weights: Sequence[np.ndarray],
    starts: Sequence[Network],
    rule: str,
    screening: bool = False,
) -> Plan[Stage]:
    """`weights` and `starts` have an entry per part. Infinite weights leave their features out.

    A `screening` stage takes the lowest error under either rule: what it drops cannot return.
    """
    # Leaving a feature out does not depend on lambda, even on a lambda of zero.
    penalties = [
        [each * value if value else np.where(np.isinf(each), np.inf, 0) for each in weights]
        for value in lambdas
    ]
    sweep, chosen = None, 0
    if trainer.folds:
        sweep = yield from trainer.sweep(penalties, starts, bounded=rule == "one_se")
        chosen = sweep.lowest() if screening or rule == "lowest" else sweep.within_one_se()
    [fit] = yield from trainer.fits([trainer.job(-1, starts[-1], penalties[chosen][-1])])
    return Stage(lambdas, sweep, chosen, checked(fit))
