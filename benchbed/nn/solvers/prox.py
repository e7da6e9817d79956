"""Proximal Adam."""

from dataclasses import dataclass

PROX_MEMORY = 0.99
#: Steps between two checks, on all rows, of the objective and of the features outside the working
#: set. With more batches than this, a round is one pass over the rows.
ROUND = 20
#: Rounds in a row without progress that end a fit. Each halves the step size.
PATIENCE = 3
#: Past this many working columns their steps shrink, so that together they saturate no unit.
FULL_STEP_COLUMNS = 8


@dataclass(frozen=True)
class Prox:
    """Proximal Adam, which gives exact zeros.

    A feature's weights share one second moment, so the proximal step is a group soft-threshold
    and the fixed points are the stationary points. Features at zero whose gradient is below their
    penalty sit out a round.
    """

    max_steps: int = 2000
    learning_rate: float = 0.03
    #: A round makes progress if the objective falls by this share.
    tolerance: float = 1e-3
    #: Each step takes the next of this many equal runs of the job's rows, which the caller has
    #: shuffled. 1 is the full batch.
    batches: int = 1
