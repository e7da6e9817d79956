"""The Cox loss against lifelines, row weights against repeated rows, and proximal minibatches."""

import numpy as np
import pandas as pd
import pytest

from benchbed.nn.jobs import Adam, Job, Prox, Status
from benchbed.nn.network import Data, Network
from benchbed.nn.train import train
from benchbed.outcomes.censored import Cox


def follow_up(rows, times=None, weighted=False, seed=0):
    """The first two of four columns drive the hazard. `times` rounds to that many distinct ones."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 4)).astype(np.float32)
    time = rng.exponential(np.exp(0.5 * X[:, 1] - X[:, 0]))
    end = rng.exponential(2, rows)
    event, time = time < end, np.minimum(time, end)
    if times:
        time = 1.0 + time.argsort().argsort() * times // rows
    y = np.rec.fromarrays([event, time], names="event,time")
    return X, y, rng.uniform(0.2, 5, rows) if weighted else None


def linear(coefficients):
    return Network((np.float32(coefficients)[:, None],), (np.zeros(1, np.float32),))


@pytest.mark.filterwarnings("ignore:.*weights are not integers")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("times", [None, 40, 3])
def test_the_cox_loss_and_gradient_are_those_of_lifelines(loss_and_slopes, engine, times, weighted):
    fitters = pytest.importorskip("lifelines.fitters.coxph_fitter")
    X, y, weights = follow_up(330, times, weighted)
    rows, beta = np.arange(30, 330), np.array([0.75, -0.25, 0.5, 0.0])
    by_time = rows[np.argsort(y.time[rows])]
    shares = np.ones(300) if weights is None else weights[by_time]
    shares = shares / shares.sum()
    columns = (pd.Series(each) for each in (y.time[by_time], y.event[by_time], shares))
    _, gradient, likelihood = fitters.SemiParametricPHFitter()._get_efron_values_single(
        pd.DataFrame(X[by_time].astype(float)), *columns, None, beta
    )
    data = Data(X, y, Cox(), weights=weights)
    loss, slopes = loss_and_slopes(Job(data, linear(beta), rows=rows), engine)
    assert loss == pytest.approx(-likelihood, rel=1e-5)
    assert data.mean_loss(linear(beta), rows) == pytest.approx(-likelihood, rel=1e-5)
    np.testing.assert_allclose(slopes[:, 0], -gradient, atol=1e-5)


def test_an_unpenalised_linear_fit_is_the_cox_model(engine):
    lifelines = pytest.importorskip("lifelines")
    X, y, weights = follow_up(200, 12, weighted=True)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(time=y.time, event=y.event)
    frame["weight"] = weights = np.ceil(weights)
    expected = lifelines.CoxPHFitter().fit(frame, "time", "event", weights_col="weight").params_
    job = Job(Data(X, y, Cox(), weights=weights), linear(np.zeros(4)), Prox(tolerance=1e-7))
    [fit] = train([job], **engine)
    np.testing.assert_allclose(fit.network.weights[0][:, 0], expected, atol=5e-3)


def test_one_extreme_risk_leaves_the_other_rows_their_loss(loss_and_slopes, engine):
    X, y, _ = follow_up(60)
    first = y.time.argmin()
    X[first, 0], y.event[first] = 150, True
    data, network = Data(X, y, Cox()), linear([1, 0, 0, 0])
    loss, slopes = loss_and_slopes(Job(data, network), engine)
    others = loss_and_slopes(Job(data, network, rows=np.delete(np.arange(60), first)), engine)[1]
    assert loss == pytest.approx(data.mean_loss(network), rel=1e-5)
    np.testing.assert_allclose(60 * slopes, 59 * others, atol=5e-3)


@pytest.mark.parametrize("solver", [Prox(), Prox(batches=3), Adam(150, 50, 0.003)], ids=str)
def test_the_back_ends_agree_on_a_cox_network(device, solver):
    X, y, weights = follow_up(300, 30, weighted=True)
    data = Data(X, y, Cox(), weights=weights)
    start = Network.random(4, [8], 1, 0)
    jobs = [Job(data, start, solver, 0.06, 0.01, np.arange(first, 300)) for first in (0, 13)]
    for ours, theirs in zip(train(jobs), train(jobs, backend="torch", device=device), strict=True):
        assert ours.status == theirs.status != Status.DIVERGED
        outputs = [fit.network.outputs(X) - fit.network.outputs(X).mean() for fit in (ours, theirs)]
        assert np.abs(outputs[0] - outputs[1]).mean() < 0.05
        assert np.corrcoef(outputs[0], X[:, 0] - 0.5 * X[:, 1])[0, 1] > 0.95


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_weight_counts_as_so_many_copies_of_its_row(
    loss_and_slopes, make_data, engine, n_classes
):
    plain = make_data(300, 5, n_classes)
    counts = np.random.default_rng(0).integers(0, 4, 300)
    weighted = Data(plain.X, plain.y, plain.loss, weights=1e-3 * counts)
    copies = Data(plain.X.repeat(counts, axis=0), plain.y.repeat(counts), plain.loss)
    start = Network.random(5, [10], plain.n_outputs, 0)
    (loss, slopes), expected = (loss_and_slopes(Job(d, start), engine) for d in (weighted, copies))
    assert loss == pytest.approx(expected[0], rel=1e-5)
    assert weighted.mean_loss(start) == pytest.approx(expected[0], rel=1e-5)
    np.testing.assert_allclose(slopes, expected[1], atol=1e-5)


def test_a_row_of_no_weight_is_no_part_of_the_cox_loss(loss_and_slopes, engine):
    X, y, weights = follow_up(80, 5, weighted=True)
    weights[(y.time == 5) | (np.arange(80) % 3 == 0)] = 0
    data, network = Data(X, y, Cox(), weights=weights), linear([1, -1, 0.5, 0])
    kept = np.flatnonzero(weights)
    (loss, slopes), expected = (
        loss_and_slopes(Job(data, network, rows=rows), engine) for rows in (None, kept)
    )
    assert loss == pytest.approx(expected[0], rel=1e-5)
    assert data.mean_loss(network) == pytest.approx(expected[0], rel=1e-5)
    np.testing.assert_allclose(slopes, expected[1], atol=1e-5)


@pytest.mark.parametrize("batches", [4, 25])
def test_proximal_minibatches_reach_the_full_batch_fit(make_data, engine, batches):
    data = make_data(2003, 6)
    start = Network.random(6, [], 1, 0)
    solvers = Prox(tolerance=1e-5), Prox(tolerance=1e-5, batches=batches)
    full, parts = train([Job(data, start, solver, 0.1) for solver in solvers], **engine)
    assert parts.status == Status.CONVERGED
    np.testing.assert_allclose(parts.network.weights[0], full.network.weights[0], atol=5e-3)
    assert list(parts.network.weights[0][:, 0] != 0) == [True, True, False, False, False, False]
