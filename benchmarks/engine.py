"""The engine against plain PyTorch and the hardware: `python benchmarks/engine.py [SECTION...]`.

It needs NumPy, SciPy, Numba, PyTorch, joblib and threadpoolctl, and nothing of the harness.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from table import Row, main, seconds, side_by_side
from threadpoolctl import threadpool_limits

from benchbed.nn.backends.kernels.gradient import loss_and_gradient, new_scratch, pack
from benchbed.nn.backends.kernels.losses import loss_code
from benchbed.nn.jobs import Adam, Job
from benchbed.nn.network import Data, Network
from benchbed.nn.train import train
from benchbed.outcomes.classes import CrossEntropy
from benchbed.outcomes.numeric import SquaredError

UNITS, PENALTY = 10, 0.01


def make_data(rows: int, inputs: int, two_classes: bool = False, seed: int = 0) -> Data:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, inputs))
    y = np.tanh(X[:, :3].sum(axis=1)) + rng.normal(0, 0.5, rows)
    return Data(X, y > 0, CrossEntropy(2)) if two_classes else Data(X, y, SquaredError())


def plain_loop(data: Data, solver: Adam) -> None:
    """As one would write it, but with indexing in place of the far slower DataLoader."""
    X, y = torch.from_numpy(data.X), torch.from_numpy(data.y)[:, None]
    first = torch.nn.Linear(X.shape[1], UNITS)
    model = torch.nn.Sequential(first, torch.nn.Tanh(), torch.nn.Linear(UNITS, 1))
    criterion = torch.nn.MSELoss() if data.loss == SquaredError() else torch.nn.BCEWithLogitsLoss()
    optimiser = torch.optim.Adam(model.parameters(), lr=solver.learning_rate)
    for _ in range(solver.epochs):
        for batch in torch.randperm(len(X)).split(solver.batch_size):
            optimiser.zero_grad()
            loss = criterion(model(X[batch]), y[batch]) + PENALTY * first.weight.norm(dim=0).sum()
            loss.backward()
            optimiser.step()


def jobs(data: Data, solver: Adam, count: int) -> list[Job]:
    starts = [Network.random(data.X.shape[1], [UNITS], 1, seed) for seed in range(count)]
    return [Job(data, start, solver, PENALTY, seed=seed) for seed, start in enumerate(starts)]


def against_plain_loop(
    data: Data, batch_size: int, epochs: int, models: int, backend: str
) -> tuple[float, str]:
    plain_solver, solver = Adam(60, batch_size), Adam(epochs, batch_size)
    torch.set_num_threads(1)
    plain, ours = side_by_side(
        partial(plain_loop, data, plain_solver),
        partial(train, jobs(data, solver, models), 1, backend=backend),
    )
    per_epoch = -(-len(data.y) // batch_size)
    plain *= 1e6 / (plain_solver.epochs * per_epoch)
    ours *= 1e6 / (epochs * per_epoch * models)
    return plain / ours, f"{plain / ours:.0f} times faster ({ours:.2f} µs, {plain:.0f} µs)"


def adam() -> list[Row]:
    """The sizes of Dinh and Ho's simulation and, in whole batches, of their Divorce study."""
    narrow = against_plain_loop(make_data(1000, 5), 200, 10_000, 1, "numba")[1]
    short = against_plain_loop(make_data(160, 54, two_classes=True), 32, 10_000, 1, "numba")[1]
    return [
        ("Adam step, 5 inputs, 10 units, batch 200, against a PyTorch loop", narrow, "250"),
        ("Adam step, 54 inputs, 10 units, batch 32, against the same", short, "150"),
    ]


def batched() -> list[Row]:
    measured = against_plain_loop(make_data(1000, 5), 200, 40, 128, "torch")[1]
    return [("The torch back end on the CPU, per model at 128, against the same", measured, "15")]


def gradient() -> list[Row]:
    """SGEMM's rate is the better of NumPy's and PyTorch's, on square matrices."""
    rows, inputs, units, side, repeats = 2000, 500, 16, 1024, 20
    data = make_data(rows, inputs)
    theta, slope = (pack(Network.random(inputs, [units], 1, 0)) for _ in range(2))
    indices = np.arange(rows, dtype=np.uint32), np.arange(inputs, dtype=np.uint32)
    arguments = (
        data.X,
        data.y,
        np.empty(0, np.float32),
        loss_code(data.loss),
        np.False_,
        *indices,
        theta,
        slope,
        new_scratch(theta, 1),
    )
    square = np.random.default_rng(0).random((side, side), np.float32)
    tensor = torch.from_numpy(square)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        ours, *products = side_by_side(
            lambda: [loss_and_gradient(*arguments, np.False_) for _ in range(repeats)],
            lambda: square @ square,
            lambda: tensor @ tensor,
            rounds=15,
        )
    rate = 4 * rows * inputs * units * repeats / ours / 1e9
    peak = 2 * side**3 / min(products) / 1e9
    measured = f"{rate / peak:.2f} of its rate ({rate:.0f} and {peak:.0f} GFLOP/s)"
    return [("Full-batch gradient, 2,000 x 500, 16 units, against SGEMM", measured, "0.5")]


def gpu() -> list[Row]:
    """One job of `agl_simulation`'s Adam recipe: 100 draws, 4 lambdas, 3 folds; fewer epochs."""
    work = "1,200 models of the simulation's Adam recipe, GPU against two cores"
    if not torch.cuda.is_available():
        return [(work, "not run: no GPU", "10")]
    solver = Adam(epochs=1000, batch_size=200)
    all_jobs = [
        job for seed in range(100) for job in jobs(make_data(667, 5, seed=seed), solver, 12)
    ]
    runs: list[Callable[[list[Job]], object]] = [
        partial(train, n_jobs=2, backend="numba"),
        partial(train, backend="torch", device="cuda"),
    ]
    for run in runs:
        run(all_jobs[:2])
    cores, card = (seconds(partial(run, all_jobs)) for run in runs)
    name = torch.cuda.get_device_name()
    return [
        (work, f"{cores / card:.1f} times faster ({card:.1f} s on {name}, {cores:.1f} s)", "10")
    ]


SECTIONS = {"adam": adam, "gradient": gradient, "batched": batched, "gpu": gpu}

if __name__ == "__main__":
    main(SECTIONS)
