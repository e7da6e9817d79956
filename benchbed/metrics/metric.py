"""A metric: its formula, and all that a table, test or figure needs to know of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from benchbed.outcomes import Family
from benchbed.tasks import BINARY

Kind = Literal["prediction", "selection", "sets", "cost", "context"]
SHARE = (0.0, 1.0)
POSITIVE = (0.0, math.inf)


@dataclass(frozen=True)
class Metric:
    #: Its column in results.csv.
    name: str
    #: Its name in a sentence.
    label: str
    kind: Kind = "prediction"
    lower_is_better: bool = False
    bounds: tuple[float, float] = (-math.inf, math.inf)
    #: What guessing scores: a number, "baseline" for that column's value, or "even" for one over
    #: the number of classes. None if unknown.
    chance: float | Literal["baseline", "even"] | None = None
    is_count: bool = False
    description: str = ""
    #: "classification", "regression" or "survival", or a family's name, if it suits only that.
    task: str | None = None
    #: The fingerprint of a user's formula.
    code: str = ""
    #: Takes by name what `metrics.inputs.Inputs` offers. It returns None where it does not apply.
    #: A metric that was read from a result folder has none.
    formula: Callable[..., float | None] | None = field(default=None, compare=False, repr=False)

    def chance_for(self, task: Family) -> float | Literal["baseline"] | None:
        if self.chance == "even":
            return 0.5 if task == BINARY else None
        return self.chance
