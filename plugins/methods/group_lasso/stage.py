"""One stage of a group lasso: cross-validation of lambda, then the fit on all rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchbed.nn.jobs import Fit
from benchbed.nn.network import Network
from benchbed.plugins.methods.group_lasso.lambda_path import LambdaPath
from benchbed.plugins.methods.group_lasso.plans import Plan, as_part
from benchbed.plugins.methods.group_lasso.tuning import Trainer

#: The share of the gain over a constant predictor within which a first stage's lambdas may tie.
SCREENING_TIE = 0.03


@dataclass(frozen=True, eq=False)
class Stage:
    #: Descending, for the scaled target.
    lambdas: np.ndarray
    #: None for a single lambda.
    path: LambdaPath | None
    chosen: int
    fit: Fit

    def networks(self) -> list[Network]:
        """One per part, at the chosen lambda."""
        return [*(self.path.networks[self.chosen] if self.path else []), self.fit.network]

    def warn(self, selects_any: bool) -> None:
        """Say where the grid, and not the data, may have decided."""
        path, last = self.path, len(self.lambdas) - 1
        if path is None:
            return
        messages = []
        if not np.isfinite(path.errors).all():
            messages.append("Training diverged at some lambdas, which were left out of the choice.")
        if self.chosen == 0 and selects_any:
            messages.append(
                "The largest lambda won, at the edge of the grid. A larger one in lambdas may "
                "select fewer features."
            )
        if path.is_empty(last) and np.isfinite(self.lambdas[0]):
            messages.append(
                "Even the smallest lambda, at the edge of the grid, selects nothing. Add smaller "
                "ones to lambdas."
            )
        elif self.chosen == last:
            gap, standard_error = path.gap(last - 1, last)
            if gap > max(2 * standard_error, path.negligible):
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
    screening: bool = False,
) -> Plan[Stage]:
    """`weights` and `starts` have an entry per part. Infinite weights leave their features out.

    A `screening` stage gives up no standard error, since what it drops cannot return.
    """
    # Leaving a feature out does not depend on lambda, even on a lambda of zero.
    penalties = [
        [each * value if value else np.where(np.isinf(each), np.inf, 0) for each in weights]
        for value in lambdas
    ]
    path, chosen, rule = None, 0, trainer.recipe.rule
    if trainer.folds:
        path = yield from as_part(
            0, 0.9, trainer.cross_validate(penalties, starts, bounded=rule == "one_se")
        )
        if rule == "lowest":
            chosen = path.lowest()
        else:
            chosen = path.largest_tied(SCREENING_TIE) if screening else path.within_one_se()
    final = trainer.final_fit(starts[-1], penalties[chosen][-1])
    return Stage(lambdas, path, chosen, (yield from as_part(0.9 if path else 0, 1, final)))
