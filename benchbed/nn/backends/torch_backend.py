"""Both solvers in batched PyTorch: any depth, many models at once, on the CPU or a GPU.

Each solver's steps change tensors in place and never read a value on the host, so on a GPU they
are captured in CUDA graphs. A model that has converged stays in its batch with a step size of 0.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np
import torch
from torch import Tensor

from benchbed import progress
from benchbed.errors import UserError
from benchbed.nn.backends.torch_batch import Batch
from benchbed.nn.jobs import Fit, Job, checked_fit
from benchbed.nn.network import Data
from benchbed.nn.solvers.adam import ADAM_MEMORY, EPSILON, MOMENTUM, Adam
from benchbed.nn.solvers.prox import FULL_STEP_COLUMNS, PATIENCE, PROX_MEMORY, ROUND, Prox

#: Bytes of tensors in one batch on the CPU, where a larger batch only falls out of the cache.
CPU_MEMORY = 32 * 2**20


def fit_all(jobs: Sequence[Job], device: str) -> list[Fit]:
    """One `Fit` per job, in order. Jobs of one shape and solver train together."""
    memory = torch.cuda.mem_get_info()[0] // 2 if device == "cuda" else CPU_MEMORY
    fits: dict[Job, Fit] = {}
    with torch.no_grad(), _one_thread():
        waiting = list(chunks(jobs, memory))
        while waiting:
            chunk = waiting.pop()
            with suppress(torch.OutOfMemoryError):
                fits.update(zip(chunk, _fit_batch(chunk, device), strict=True))
                progress.report(len(fits), len(jobs))
                continue
            # Other programs may take memory at any time. By here the failed batch is released.
            if len(chunk) == 1:
                raise UserError(
                    "The GPU has too little free memory for even one network on this table. "
                    "Stop other programs that use it, or use device=cpu."
                )
            torch.cuda.empty_cache()
            memory = min(memory, len(chunk) * max(map(_bytes, chunk))) // 2
            waiting = list(chunks([job for job in jobs if job not in fits], memory))
    return [fits[job] for job in jobs]


def _fit_batch(jobs: Sequence[Job], device: str) -> Iterator[Fit]:
    batch = Batch(jobs, device)
    steps, converged = (each.tolist() for each in solve(batch, jobs))
    for i, (job, network) in enumerate(zip(jobs, batch.networks(), strict=True)):
        with np.errstate(all="ignore"):
            loss = job.data.mean_loss(network, job.row_indices())
        yield checked_fit(job, network, loss, steps[i], converged[i], Data.outputs)


def chunks(jobs: Sequence[Job], memory: int) -> Iterator[list[Job]]:
    """Lists of jobs that can share a batch, each within `memory` bytes unless it has one job."""
    alike = defaultdict(list)
    for job in jobs:
        data, solver = job.data, job.solver
        minibatches = -(-_row_count(job) // solver.batch_size) if isinstance(solver, Adam) else 1
        network = tuple(weights.shape for weights in job.start.weights), job.start.activation
        loss = type(data.loss), data.loss.n_outputs, len(data.loss.parameters)
        alike[solver, minibatches, network, loss, data.n_features].append(job)
    for group in alike.values():
        size = max(1, memory // max(map(_bytes, group)))
        yield from (group[first : first + size] for first in range(0, len(group), size))


def solve(batch: Batch, jobs: Sequence[Job]) -> tuple[Tensor, Tensor]:
    """Train `batch` in place. Returns each model's steps, and whether it converged."""
    solver = jobs[0].solver
    if isinstance(solver, Adam):
        return _adam(batch, solver, [job.seed for job in jobs])
    return _prox(batch, solver, [job.least_progress(solver.tolerance) for job in jobs])


def _row_count(job: Job) -> int:
    return len(job.data.y if job.rows is None else job.rows)


def _bytes(job: Job) -> int:
    """A generous count: its table, a step's inputs and activations, the solver's state."""
    rows = at_once = _row_count(job)
    if isinstance(job.solver, Adam):
        at_once = min(rows, job.solver.batch_size)
    units = sum(len(bias) for bias in job.start.biases)
    parameters = sum(weights.size for weights in job.start.weights) + units
    step = at_once * (job.data.X.shape[1] + 4 * units)
    return 4 * (job.data.X.size + 12 * rows + step + 10 * parameters)


@contextmanager
def _one_thread() -> Iterator[None]:
    """So that results do not depend on the machine's cores, and forked workers start no pool."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _captured(step: Callable[[], None], state: Sequence[Tensor]) -> Callable[[], None]:
    """On a GPU, `step` as one CUDA graph. `state` is all that it changes."""
    if not state[0].is_cuda:
        return step
    saved = [tensor.clone() for tensor in state]
    # The libraries must have set themselves up, on a side stream, before a capture.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
            for tensor, before in zip(state, saved, strict=True):
                tensor.copy_(before)
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def _adam(batch: Batch, solver: Adam, seeds: Sequence[int]) -> tuple[Tensor, Tensor]:
    theta, longest = batch.theta, max(map(len, batch.rows))
    size = min(solver.batch_size, longest)
    minibatches = -(-longest // size)
    order, shares = batch.padded_rows(minibatches * size, size)
    mean, square = torch.zeros_like(theta), torch.zeros_like(theta)
    steps = batch.tensor([0])
    allowed = batch.per_column(batch.allowed)
    first_places, places = batch.tensor(np.arange(size)), batch.tensor(np.arange(order.shape[1]))

    # Sorting random keys would cost more than the epoch. Instead each epoch applies the model's
    # own random permutation to the last order, rotated by a random amount.
    counts = batch.tensor([[len(rows)] for rows in batch.rows])
    generators = [np.random.default_rng(seed) for seed in seeds]
    draws = batch.tensor([rng.integers(1, 2**31 - 1, 1) for rng in generators])
    pairs = zip(generators, batch.rows, strict=True)
    mixers = [np.resize(rng.permutation(len(rows)), 2 * len(places)) for rng, rows in pairs]
    mixer = batch.tensor(mixers)

    def shuffle() -> None:
        draws.mul_(48271).remainder_(2**31 - 1)
        order.copy_(order.gather(1, mixer.gather(1, places + draws % counts)))

    def step() -> None:
        chosen = (first_places + steps % minibatches * size).expand(len(theta), -1)
        _, gradient = batch.gradient(*batch.take(order.gather(1, chosen), shares.gather(1, chosen)))
        pulls = batch.per_column(batch.penalties * (batch.squared_norms(theta) + 1e-30).rsqrt())
        batch.first_layer(gradient).mul_(allowed).addcmul_(pulls, batch.first_layer(theta))
        steps.add_(1)
        mean.lerp_(gradient, 1 - MOMENTUM)
        square.lerp_(gradient.square(), 1 - ADAM_MEMORY)
        scale = (square / (1 - ADAM_MEMORY**steps)).sqrt_().add_(EPSILON)
        theta.addcdiv_(mean, scale.mul_(1 - MOMENTUM**steps), value=-solver.learning_rate)

    run_shuffle = _captured(shuffle, [order, draws])
    run_step = _captured(step, [theta, mean, square, steps])
    for _ in range(solver.epochs):
        if minibatches > 1:
            run_shuffle()
        for _ in range(minibatches):
            run_step()
    return steps.expand(len(theta)), batch.tensor([False] * len(theta))


def _prox(
    batch: Batch, solver: Prox, least_progress: Sequence[tuple[float, float]]
) -> tuple[Tensor, Tensor]:
    theta, penalties, length = batch.theta, batch.penalties, max(ROUND, solver.batches)
    rows, shares = batch.runs(solver.batches)
    whole = batch.take(rows[0], shares[0]) if solver.batches == 1 else None
    turn = batch.tensor([0])
    least_share, least_amount = batch.tensor(least_progress)[..., None].unbind(1)
    first, later = batch.first_layer, batch.after_first_layer
    mean, square = torch.zeros_like(theta), torch.zeros_like(later(theta))
    shared_square, first_rates = torch.zeros_like(penalties), torch.zeros_like(penalties)
    models = (len(theta), 1)
    rate = batch.tensor(np.full(models, float(solver.learning_rate)))
    best, done = batch.tensor(np.full(models, np.inf)), batch.tensor(np.full(models, False))
    steps, stalls = (batch.tensor(np.zeros(models, np.int64)) for _ in range(2))

    def check() -> None:
        """Measure progress, and choose the working set."""
        loss, gradient = torch.zeros_like(theta[:, 0]), torch.zeros_like(theta)
        for run in zip(rows, shares, strict=True):
            X, y, weighted = whole or batch.take(*run)
            outputs, part = batch.gradient(X, y, weighted)
            loss.add_(batch.mean_loss(outputs, y, weighted), alpha=1 / solver.batches)
            gradient.add_(part, alpha=1 / solver.batches)
        norms, slopes = batch.squared_norms(theta).sqrt(), batch.squared_norms(gradient)
        ridge = (batch.decay * theta.square()).sum(1) / 2
        value = (loss + ridge + (penalties * norms).sum(1))[:, None]
        progress = value < best * (1 - least_share) - least_amount
        stalls.add_(1).mul_(~progress)
        done.logical_or_(stalls == PATIENCE)
        rate.copy_(torch.where(progress, rate, rate / 2) * ~done)
        best.copy_(torch.minimum(best, value))

        working = batch.allowed & ((norms > 0) | (slopes > penalties.square()))
        joining = (norms == 0) | (steps == 0)
        shared_square.copy_(slopes.where(joining, shared_square))
        first(mean).copy_(first(gradient).where(batch.per_column(joining), first(mean)))
        columns = batch.per_column(working).sum(1).clamp(min=FULL_STEP_COLUMNS)
        first_rates.copy_(
            rate * (first(theta).shape[2] * FULL_STEP_COLUMNS / columns).sqrt() * working
        )

    def step() -> None:
        run = (each.index_select(0, turn)[0] for each in (rows, shares))
        _, gradient = batch.gradient(*(whole or batch.take(*run)))
        turn.add_(1).remainder_(solver.batches)
        mean.lerp_(gradient, 1 - MOMENTUM)
        square.lerp_(later(gradient).square(), 1 - PROX_MEMORY)
        later(theta).addcdiv_(rate * later(mean), square.sqrt().add_(EPSILON), value=-1)
        shared_square.lerp_(batch.squared_norms(gradient), 1 - PROX_MEMORY)
        sizes = first_rates * (shared_square + penalties.square() + EPSILON**2).rsqrt()
        first(theta).addcmul_(batch.per_column(sizes), first(mean), value=-1)
        kept = 1 - sizes * penalties * (batch.squared_norms(theta) + 1e-30).rsqrt()
        first(theta).mul_(batch.per_column(kept.clamp(min=0)))
        # As in the Numba kernel: the ridge would take idle units down to slow denormals.
        for values in theta, mean:
            values.mul_(values.abs() >= 1e-18)
        steps.add_(~done)

    state = [theta, mean, square, shared_square, first_rates, rate, best, done, steps, stalls, turn]
    run_check, run_step = _captured(check, state), _captured(step, state)
    for taken in range(0, solver.max_steps, length):
        run_check()
        # The one value that the host waits for, once a round.
        if done.all():
            break
        for _ in range(min(length, solver.max_steps - taken)):
            run_step()
    else:
        run_check()
    return steps[:, 0], done[:, 0]
