"""The two ways to train: ours, with `solver="prox"`, and the paper's, with `solver="adam"`."""

from dataclasses import dataclass, replace

from benchbed.nn.solvers.adam import Adam
from benchbed.nn.solvers.prox import Prox

#: Unless a batch size is given, `prox` takes up to this many batches of at least this many rows.
MOST_BATCHES, LEAST_BATCH = 20, 160


@dataclass(frozen=True)
class Recipe:
    """How to train and tune. An estimator's parameters replace the fields of their names."""

    solver: Prox | Adam
    hidden: tuple[int, ...]
    ridge: float
    #: None takes them from the data.
    lambdas: tuple[float, ...] | None
    cv: int
    rule: str
    #: Whether fits start from earlier ones. The paper's always start afresh.
    warm: bool
    #: A feature whose norm is no larger is dropped.
    cut_off: float
    #: A numeric target keeps its standard deviation if that is in this range, and else gets the
    #: nearer end. Standardising makes the paper's ERM overfit more, and Adam cannot fit any scale.
    spreads: tuple[float, float]
    activation: str = "tanh"
    #: For `prox`, whose batches and steps depend on a fit's rows. None leaves them to it.
    batch_size: int | None = None
    epochs: int | None = None

    def solver_for(self, n_rows: int) -> Prox | Adam:
        if isinstance(self.solver, Adam):
            return self.solver
        if self.batch_size:
            batches = -(-n_rows // self.batch_size)
        else:
            batches = min(max(n_rows // LEAST_BATCH, 1), MOST_BATCHES)
        steps = max(self.solver.max_steps, 100 * batches)
        return replace(
            self.solver, batches=batches, max_steps=self.epochs * batches if self.epochs else steps
        )

    @property
    def folds(self) -> int:
        """0 when there is a single lambda."""
        return 0 if self.lambdas is not None and len(self.lambdas) == 1 else self.cv


def default_recipe(
    n_rows: float, batch_size: int | None, epochs: int | None, learning_rate: float | None
) -> Recipe:
    solver = Prox(learning_rate=learning_rate or Prox.learning_rate, tolerance=3e-3)
    cv = 5 if n_rows < 500 else 3
    recipe = Recipe(
        solver, (16,), 1 / n_rows, None, cv, "one_se", warm=True, cut_off=0, spreads=(1, 1)
    )
    return replace(recipe, batch_size=batch_size, epochs=epochs)


def paper_recipe(batch_size: int | None, epochs: int | None, learning_rate: float | None) -> Recipe:
    solver = Adam(epochs or 10_000, batch_size or 200, learning_rate or Adam.learning_rate)
    lambdas = 1.0, 0.1, 0.01, 0.001
    return Recipe(
        solver, (10,), 0.0, lambdas, 3, "lowest", warm=False, cut_off=1e-3, spreads=(0.1, 20)
    )
