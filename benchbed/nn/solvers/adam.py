"""Adam, with the group penalty's subgradient."""

from dataclasses import dataclass

MOMENTUM = 0.9
ADAM_MEMORY = 0.999
EPSILON = 1e-8


@dataclass(frozen=True)
class Adam:
    """Subgradient Adam on shuffled minibatches, for exactly `epochs`. It gives no exact zeros."""

    epochs: int
    batch_size: int
    learning_rate: float = 1e-3
