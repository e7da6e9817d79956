"""Both solvers as compiled loops, for a tanh network with at most one hidden layer."""

import math
from typing import Any

import numpy as np

from benchbed.compiled import bare_kernel, inline
from benchbed.nn.backends.kernels.batches import (
    batch_gradient,
    kernel_problem,
    needs_time_order,
    run_of,
)
from benchbed.nn.backends.kernels.cox import sort_latest_first
from benchbed.nn.backends.kernels.gradient import new_scratch, pack, unpack, write_outputs
from benchbed.nn.backends.kernels.narrow import narrow_gradient, narrow_table
from benchbed.nn.backends.kernels.simd import (
    LANES,
    aligned_zeros,
    if_less,
    lane_sum,
    load,
    splat,
    sqrt,
    store,
)
from benchbed.nn.jobs import Fit, Job, checked_fit
from benchbed.nn.network import Data, Network
from benchbed.nn.solvers.adam import ADAM_MEMORY, EPSILON, MOMENTUM, Adam
from benchbed.nn.solvers.prox import FULL_STEP_COLUMNS, PATIENCE, PROX_MEMORY, ROUND

f32 = np.float32
# Numba would compile its callee once more for a literal `True` and for a literal `False`.
_YES, _NO, _ONE = np.True_, np.False_, np.int64(1)


def fit(job: Job) -> Fit:
    """Train one network, on the calling thread and without the GIL."""
    data, solver = job.data, job.solver
    penalties = job.penalties()
    theta = pack(job.start)
    theta[: data.X.shape[1]][np.isinf(penalties)[data.feature_of]] = 0
    problem = kernel_problem(job)
    rows, units = problem[4], len(job.start.biases[0])
    objective = data.bounds, penalties, f32(job.ridge), f32(job.first_ridge)
    gradient, mean, square = aligned_zeros(3, *theta.shape)
    state = theta, gradient, mean, square, new_scratch(theta, data.n_outputs)
    # The features in play, and their columns.
    working = np.empty(data.n_features, np.uint32), np.empty(data.X.shape[1], np.uint32)
    rate = float(solver.learning_rate)
    if isinstance(solver, Adam):
        table = narrow_table(data, job.start, solver.batch_size)
        feature_of = data.feature_of.astype(np.uint32)
        extras = table, feature_of, np.empty_like(rows), np.empty_like(penalties)
        counter = np.random.SeedSequence(job.seed).generate_state(1, np.uint64)[0]
        plan = int(solver.epochs), int(solver.batch_size), counter
        loss, steps, converged = _adam(
            problem, objective, state, working, extras, units, rate, *plan
        )
    else:
        limits = (
            int(solver.max_steps),
            job.least_progress(float(solver.tolerance)),
            units,
            int(solver.batches),
        )
        loss, steps, converged = _prox(problem, objective, state, working, rate, *limits)
    return checked_fit(job, unpack(theta, job.start), loss, steps, converged, _outputs)


def _outputs(data: Data, network: Network, rows: np.ndarray) -> np.ndarray:
    """`Data.outputs`, from the columns in use alone and with no copy of the rows."""
    theta, outputs = pack(network), np.empty((data.n_outputs, len(rows)))
    columns = np.flatnonzero(network.weights[0].any(axis=1)).astype(np.uint32)
    arguments = rows.astype(np.uint32), columns, theta, new_scratch(theta, data.n_outputs)
    write_outputs(data.X, not network.hidden, *arguments, outputs)
    return outputs[0] if data.n_outputs == 1 else outputs.T


@inline
def _squared_norm(array: np.ndarray, start: int, stop: int) -> float:
    total = splat(0.0)
    for at in range(start, stop, LANES):
        total = total + load(array, at) * load(array, at)
    return lane_sum(total)


@inline
def _flush(vector: Any) -> Any:
    """Zero what has decayed to nothing, before it turns denormal and slow."""
    size = if_less(vector, 0.0, 0.0 - vector, vector)
    return if_less(size, 1e-18, 0.0, vector)


@inline
def _add_ridge(
    theta: np.ndarray, gradient: np.ndarray, start: int, stop: int, ridge: float
) -> None:
    for at in range(start, stop, LANES):
        store(gradient, at, load(gradient, at) + ridge * load(theta, at))


@inline
def _adam_update(
    state: tuple[np.ndarray, ...], at: int, slope: Any, rate: float, memory: float, epsilon: float
) -> None:
    theta, _, mean, square, _ = state
    first = _flush(MOMENTUM * load(mean, at) + (1 - MOMENTUM) * slope)
    second = memory * load(square, at) + ((1 - memory) * slope * slope + 1e-30)
    store(mean, at, first)
    store(square, at, second)
    store(theta, at, _flush(load(theta, at) - rate * first / (sqrt(second) + epsilon)))


@inline
def _later_rows(problem: tuple[Any, ...], theta: np.ndarray) -> tuple[int, int, int, int]:
    """Where in `theta` the hidden biases, output weights and output biases begin, and end."""
    X, _, (_, outputs), linear = problem[:4]
    width = theta.shape[1]
    start = X.shape[1] * width
    if linear:
        return start, start + width, start + width, start + width
    return start, start + width, start + (1 + outputs) * width, theta.size


@inline
def _list_columns(features: np.ndarray, bounds: np.ndarray, columns: np.ndarray) -> int:
    count = 0
    for k in features:
        for column in range(bounds[k], bounds[k + 1]):
            columns[count] = column
            count += 1
    return count


@inline
def _list_allowed(penalties: np.ndarray, features: np.ndarray) -> int:
    count = 0
    for k in range(len(penalties)):
        if penalties[k] < math.inf:
            features[count] = k
            count += 1
    return count


@inline
def _shuffle(rows: np.ndarray, draws: np.ndarray, counter: np.uint64) -> None:
    """Fisher and Yates's shuffle. SplitMix64 gives the draws beforehand, in a vectorised loop."""
    u64 = np.uint64
    for i in range(len(rows)):
        z = (counter + u64(i)) * u64(0x9E3779B97F4A7C15)
        z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
        draws[i] = ((z >> u64(32)) * u64(np.uint32(i + 1))) >> u64(32)
    for i in range(len(rows)):
        rows[i], rows[draws[i]] = rows[draws[i]], rows[i]


@bare_kernel
def _adam(
    problem: tuple[Any, ...],
    objective: tuple[Any, ...],
    state: tuple[np.ndarray, ...],
    working: tuple[np.ndarray, np.ndarray],
    extras: tuple[np.ndarray, ...],
    units: int,
    rate: float,
    epochs: int,
    batch_size: int,
    counter: np.uint64,
) -> tuple[float, int, bool]:
    X, y, code, _, rows = problem[:5]
    bounds, penalties, ridge, first_ridge = objective
    theta, gradient, _, _, scratch = state
    table, feature_of, draws, pulls = extras
    width = theta.shape[1]
    biases, output_layer, output_biases, end = _later_rows(problem, theta)
    features = working[0][: _list_allowed(penalties, working[0])]
    columns = working[1][: _list_columns(features, bounds, working[1])]
    steps, mean_bias, square_bias = 0, 1.0, 1.0
    for _ in range(epochs):
        if batch_size < len(rows):
            _shuffle(rows, draws, counter)
            counter += np.uint64(len(rows))
        for first in range(0, len(rows), batch_size):
            steps += 1
            mean_bias = max(mean_bias * MOMENTUM, 1e-30)
            square_bias = max(square_bias * ADAM_MEMORY, 1e-30)
            correction = math.sqrt(1 - square_bias)
            step, epsilon = rate * correction / (1 - mean_bias), EPSILON * correction
            for k in range(len(pulls)):
                pulls[k] = 1e-30
            for unit in range(0, width, LANES):
                for column in columns:
                    weights = load(theta, column * width + unit)
                    pulls[feature_of[column]] += lane_sum(weights * weights)
            for k in range(len(pulls)):
                pulls[k] = penalties[k] / math.sqrt(pulls[k]) + first_ridge

            batch = rows[first : first + batch_size]
            if len(table):
                narrow_gradient(table, batch, X.shape[1], units, code, theta, gradient, scratch)
            else:
                if needs_time_order(problem):
                    sort_latest_first(batch, y)
                batch_gradient(problem, batch, _ONE, columns, theta, gradient, scratch, _NO)

            for unit in range(0, width, LANES):
                for column in columns:
                    at = column * width + unit
                    slope = load(gradient, at) + pulls[feature_of[column]] * load(theta, at)
                    _adam_update(state, at, slope, step, ADAM_MEMORY, epsilon)
            for at in range(biases, end, LANES):
                decay = ridge if output_layer <= at < output_biases else f32(0)
                slope = load(gradient, at) + decay * load(theta, at)
                _adam_update(state, at, slope, step, ADAM_MEMORY, epsilon)
    if needs_time_order(problem):
        sort_latest_first(rows, y)
    loss = batch_gradient(problem, rows, _ONE, columns, theta, gradient, scratch, _YES)
    return loss, steps, False


@inline
def _proximal_update(
    state: tuple[np.ndarray, ...], column: int, next_column: int, penalty: float, rate: float
) -> None:
    """One feature's step. Its one second moment is kept in its first cell of `square`."""
    theta, gradient, mean, square, _ = state
    start, stop, cell = column * theta.shape[1], next_column * theta.shape[1], (column, 0)
    slope = _squared_norm(gradient, start, stop)
    square[cell] = f32(PROX_MEMORY) * square[cell] + f32(1 - PROX_MEMORY) * slope + f32(1e-30)
    # With the penalty in the scale, no step shrinks a feature faster than a gradient can grow it.
    step = f32(rate) / math.sqrt(square[cell] + penalty * penalty + f32(EPSILON**2))
    total = splat(0.0)
    for at in range(start, stop, LANES):
        first = _flush(MOMENTUM * load(mean, at) + (1 - MOMENTUM) * load(gradient, at))
        moved = load(theta, at) - step * first
        total = total + moved * moved
        store(mean, at, first)
        store(theta, at, moved)
    kept = max(f32(1) - step * penalty / math.sqrt(lane_sum(total) + f32(1e-30)), f32(0))
    for at in range(start, stop, LANES):
        store(theta, at, _flush(load(theta, at) * kept))


@bare_kernel
def _prox(
    problem: tuple[Any, ...],
    objective: tuple[Any, ...],
    state: tuple[np.ndarray, ...],
    working: tuple[np.ndarray, np.ndarray],
    rate: float,
    max_steps: int,
    least_progress: tuple[float, float],
    units: int,
    batches: int,
) -> tuple[float, int, bool]:
    rows = problem[4]
    bounds, penalties, ridge, first_ridge = objective
    theta, gradient, mean, square, scratch = state
    width = theta.shape[1]
    biases, output_layer, output_biases, end = _later_rows(problem, theta)
    steps, stalls, best = 0, 0, math.inf
    while True:
        features = working[0][: _list_allowed(penalties, working[0])]
        columns = working[1][: _list_columns(features, bounds, working[1])]
        loss = batch_gradient(problem, rows, batches, columns, theta, gradient, scratch, _YES)
        value = loss + ridge / 2 * _squared_norm(theta, output_layer, output_biases)
        count = 0
        for k in features:
            start, stop = bounds[k] * width, bounds[k + 1] * width
            norm = math.sqrt(_squared_norm(theta, start, stop))
            _add_ridge(theta, gradient, start, stop, first_ridge)
            slope = _squared_norm(gradient, start, stop)
            value += (penalties[k] + first_ridge / 2 * norm) * norm
            if norm > 0 or slope > penalties[k] * penalties[k]:
                features[count] = k
                count += 1
                if norm == 0 or steps == 0:
                    square[bounds[k], 0] = slope
                    for at in range(start, stop, LANES):
                        store(mean, at, load(gradient, at))

        if value < best * (1 - least_progress[0]) - least_progress[1]:
            stalls = 0
        else:
            stalls += 1
            rate /= 2
        best = min(best, value)
        if stalls == PATIENCE or steps >= max_steps:
            return loss, steps, stalls == PATIENCE

        features = features[:count]
        columns = working[1][: _list_columns(features, bounds, working[1])]
        first_rate = rate * math.sqrt(
            units * FULL_STEP_COLUMNS / max(len(columns), FULL_STEP_COLUMNS)
        )
        for step in range(min(max(ROUND, batches), max_steps - steps)):
            if step > 0 or batches > 1:
                start, stop = run_of(len(rows), batches, steps % batches)
                batch = rows[start:stop]
                batch_gradient(problem, batch, _ONE, columns, theta, gradient, scratch, _NO)
                for k in features:
                    _add_ridge(
                        theta, gradient, bounds[k] * width, bounds[k + 1] * width, first_ridge
                    )
            for k in features:
                _proximal_update(state, bounds[k], bounds[k + 1], penalties[k], first_rate)
            _add_ridge(theta, gradient, output_layer, output_biases, ridge)
            for at in range(biases, end, LANES):
                _adam_update(state, at, load(gradient, at), rate, PROX_MEMORY, EPSILON)
            steps += 1
