"""Both back ends against each family's loss in NumPy, which is tested against statsmodels."""

import numpy as np
import pytest

from benchbed.nn.jobs import Adam, Job, Prox, Status
from benchbed.nn.network import Data, Network
from benchbed.nn.train import train
from benchbed.outcomes.loss import RowLoss
from benchbed.tasks import TASKS


def planted(family, seed=0, rows=300):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(rows, 4)).astype(np.float32), rng.uniform(0.5, 2, rows)
    y = family.encode_target(family.plant(X[:, 0], 0.7, rng.normal(size=rows), rng))[0]
    return Data(X, y, family.loss(y, weights).standardised(y, weights), weights=weights)


FAMILIES = [family for family in TASKS.values() if isinstance(planted(family).loss, RowLoss)]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_loss_and_gradient_are_those_of_numpy(loss_and_slopes, engine, family):
    data, rows = planted(family), np.arange(17, 300)
    network = Network.random(4, [], 1, 0)
    loss, slopes = loss_and_slopes(Job(data, network, rows=rows), engine)
    assert loss == pytest.approx(data.mean_loss(network, rows), rel=1e-5)
    first = data.loss.derivatives(data.outputs(network, rows), data.y[rows])[0]
    expected = (first * data.weights_of(rows)) @ data.X[rows] / len(rows)
    np.testing.assert_allclose(slopes[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("solver", [Prox(), Adam(60, 50, 0.01)], ids=str)
@pytest.mark.parametrize("family", FAMILIES)
def test_the_back_ends_agree_on_a_batch_with_unequal_nuisance_parameters(device, family, solver):
    jobs = [
        Job(planted(family, k), Network.random(4, [8], 1, 0), solver, 0.05, 0.01) for k in (0, 1)
    ]
    assert jobs[0].data.loss != jobs[1].data.loss
    fits = zip(jobs, train(jobs), train(jobs, backend="torch", device=device), strict=True)
    for job, ours, theirs in fits:
        assert ours.status == theirs.status != Status.DIVERGED
        assert ours.loss == pytest.approx(theirs.loss, rel=0.02)
        assert np.corrcoef(theirs.network.outputs(job.data.X), job.data.X[:, 0])[0, 1] > 0.95
