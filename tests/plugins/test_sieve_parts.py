"""`sieve`'s parts, against slow and plain ways to get the same answer."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import gammaln, softmax

from benchbed.design import Design
from benchbed.linalg import subtract_product
from benchbed.outcomes.family import LeftOut
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.basis.base import ALL_ROWS
from benchbed.plugins.methods.sieve.basis.exact import ExactBasis
from benchbed.plugins.methods.sieve.basis.layers import RANK_CURVE
from benchbed.plugins.methods.sieve.gaussian import WorkingModel
from benchbed.plugins.methods.sieve.prior import Prior, log_filling
from benchbed.plugins.methods.sieve.sampler import Sampler
from benchbed.plugins.methods.sieve.screening.scan import ProductScan
from benchbed.plugins.methods.sieve.sets import CredibleSet, candidate_sets, choose_sets
from benchbed.plugins.methods.sieve.settings import SHORT, PriorSettings
from benchbed.plugins.methods.sieve.terms import (
    FEATURES,
    SHAPE,
    SHAPES,
    STEP,
    distinct,
    log_shares_of_cuts,
    terms_on,
)
from benchbed.tasks import BINARY, MULTICLASS, REGRESSION


def problem_of(X, y, task=REGRESSION, groups=None):
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return Problem(X, y, task, np.arange(X.shape[1]), Design(groups), 1.0, 0)


def test_the_basis_is_orthonormal_and_stops_at_a_column_s_distinct_values():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=200), rng.integers(3, size=200), np.zeros(200)])
    basis = ExactBasis.of(X, np.arange(3))
    assert basis.widths[-1].tolist() == [6, 2, 0]
    for feature in (0, 1):
        block = np.vstack([np.ones(200), basis.stack(np.array([feature]), 6)])
        assert np.allclose(block @ block.T / 200, np.eye(len(block)), atol=1e-5)


def test_a_column_has_one_step_for_each_way_to_cut_it():
    basis = ExactBasis.of(np.repeat([0.0, 1.0, 2.0], [80, 12, 8])[:, None], np.arange(1))
    terms = terms_on(basis, np.array([[0]]))
    steps = terms[terms[:, SHAPE] == STEP]
    assert (basis.evaluate(steps).values > 0).sum(axis=1).tolist() == [20, 8]
    assert np.exp(log_shares_of_cuts(basis, steps)).sum() == pytest.approx(1)


def test_the_prior_shares_and_fillings_add_up_to_one():
    for order in (1, 2, 3, 4):
        assert sum(shape.share for shape in SHAPES if shape.order == order) == pytest.approx(1)
    filling = log_filling(n_features=4, capacity=2)
    for places in range(6):
        ways = product(range(4), repeat=places)
        assert sum(np.exp(filling[places, len(set(way))]) for way in ways) == pytest.approx(1)


@pytest.mark.parametrize("classes", [False, True])
def test_the_chain_draws_from_the_exact_posterior(classes):
    """Every model of seven terms and two sizes is scored by dense linear algebra."""
    settings = PriorSettings(
        largest_size=2.0, companion_odds=1.0, highest_odds=np.inf, near_copy=0.5, capacity=20
    )
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3))
    X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    y = X[:, 0] + 0.8 * X[:, 0] * X[:, 2] + rng.normal(size=40)
    problem = (
        problem_of(X, np.digitize(y, [-0.6, 0.6]), MULTICLASS) if classes else problem_of(X, y)
    )
    basis, model = ExactBasis.of(problem.X, problem.feature_of), WorkingModel(problem, settings)
    curve = [shape.layers for shape in SHAPES].index(RANK_CURVE[:3])
    pair = [shape.order for shape in SHAPES].index(2)
    singles = [[0, 0, j, -1, -1, -1] for j in range(3)] + [
        [curve, 0, j, -1, -1, -1] for j in range(2)
    ]
    terms = distinct(np.array(singles + [[pair, 0, 2, j, -1, -1] for j in range(2)]))
    functions, no_correction = basis.evaluate(terms), np.zeros(len(terms))
    sums, _ = model.sums(basis, functions, np.ones(40, bool))
    log_odds, prior = rng.uniform(-4, 0, len(terms)), Prior(basis, settings)
    sampler = Sampler(basis, prior, functions, sums, no_correction, log_odds, SHORT.search)
    known, filling, widths = sampler.prior, log_filling(3, 20), functions.widths
    assert known.log_dilution[0, 1] < -0.3
    white, outputs = model.whiten(functions.at(ALL_ROWS)), model.outputs

    def log_posterior(state):
        held = state >= 0
        ridge = np.repeat(sampler.likelihood.ridge[held, state[held]], widths[held])
        own = white[np.repeat(held, widths)]
        covariance = np.eye(40) + own.T @ (own / ridge[:, None])
        explained = np.vecdot(outputs, outputs - np.linalg.solve(covariance, outputs.T).T)
        fit = model.dof * np.log(model.squares - explained).sum()
        fit += len(outputs) * np.linalg.slogdet(covariance)[1]
        places = terms[held, FEATURES][terms[held, FEATURES] >= 0]
        drawn = np.append(known.categories[held], state[held])
        counts = known.concentration + np.bincount(drawn, minlength=len(known.dirichlet))
        urns = gammaln(counts).sum() - gammaln(np.bincount(known.dirichlet, counts)).sum()
        order = gammaln(held.sum() + 1) + known.log_weight[held].sum()
        dilution = sum(known.log_dilution[pair] for pair in combinations(set(places), 2))
        return urns + order + filling[len(places), len(set(places))] + dilution - fit / 2

    states = np.array([*product((-1, 0, 1), repeat=len(terms))])
    exact = softmax([log_posterior(state) for state in states])
    draws = sampler.run(np.full((1, len(terms)), -1), 8000, rng)[0]
    assert np.sum(np.abs(exact @ (states >= 0) - 0.5) < 0.45) >= 3
    for size in (0, 1):
        assert np.allclose((draws == size).mean(axis=0), exact @ (states == size), atol=0.025)


@pytest.mark.parametrize(("sign", "mean", "variance"), [(1, 0.3, 0.5), (-1, 2.0, 2.0), (1, 3, 0.1)])
def test_a_probit_factor_gives_the_mean_and_variance_that_the_class_does(sign, mean, variance):
    def moment(power):
        prior = stats.norm(mean, variance**0.5)
        return integrate.quad(lambda t: t**power * prior.pdf(t) * stats.norm.cdf(sign * t), -9, 12)[
            0
        ]

    left_out = LeftOut(np.array([mean]), np.array([variance]))
    [[value]], [precision] = BINARY.working_response(np.array([sign > 0]), left_out.means, left_out)
    scaled = value * precision
    exact, total = moment(1) / moment(0), precision + 1 / variance
    assert (scaled + mean / variance) / total == pytest.approx(exact, rel=1e-4)
    assert 1 / total == pytest.approx(moment(2) / moment(0) - exact**2, rel=1e-4)


def test_repeating_every_row_adds_no_information():
    rng = np.random.default_rng(0)
    X, y, rows = rng.normal(size=(50, 2)), rng.uniform(size=50), np.arange(200) // 4
    once = WorkingModel(problem_of(X, y), SHORT.prior)
    again = WorkingModel(problem_of(X[rows], y[rows], groups=rows), SHORT.prior)
    assert again.dof == pytest.approx(once.dof)
    products = again.whiten(X[rows].T) @ again.outputs.T
    assert np.allclose(products, once.whiten(X.T) @ once.outputs.T)
    assert np.allclose(again.scores(again.outputs) @ X[rows], products.T)


@pytest.mark.parametrize("tiles", [(2, 3), (128, 2048)])
def test_the_scans_find_each_pair_and_triple_whatever_the_tiles(tiles):
    basis = ExactBasis.of(np.random.default_rng(0).normal(size=(200, 7)), np.arange(7))
    scan = ProductScan(basis, Prior(basis, SHORT.prior), SHORT.screen, SHORT.scan, tiles)
    for features in (*combinations(range(7), 2), *combinations(range(7), 3)):
        signal = basis.stack(np.array(features), 1).prod(axis=0, keepdims=True)
        signal /= np.linalg.norm(signal)
        anchors = np.array(features[1:])
        for found in (
            scan.everything(signal, anchors[:0]),
            scan.partners(signal, anchors),
        ):
            assert list(features) in [row for rows, _ in found for row in rows[:1].tolist()]


def test_features_that_stand_in_for_each_other_make_one_set_and_unrelated_ones_do_not():
    first = np.arange(100) < 60
    used = np.column_stack([first, ~first, np.ones(100, bool)])
    copies = [[0], [1], [2, 3]]
    alike = candidate_sets(
        used, np.ones((3, 3)) * [1, 1, 0] + np.diag([0, 0, 1]), copies, SHORT.sets
    )
    assert sorted(choose_sets(alike, 0.1, SHORT.sets)) == [((0, 1), 1.0), ((2, 3), 1.0)]
    assert choose_sets(candidate_sets(used, np.eye(3), copies, SHORT.sets), 0.1, SHORT.sets) == [
        ((2, 3), 1.0)
    ]


@pytest.mark.parametrize("seed", range(10))
def test_chosen_sets_are_disjoint_and_within_the_rate(seed):
    rng = np.random.default_rng(seed)
    sets = [tuple(rng.permutation(20)[: rng.integers(1, 5)].tolist()) for _ in range(30)]
    offered = [CredibleSet(features, rng.uniform(0.5, 1)) for features in sets] + [
        CredibleSet((20,), 1.0)
    ]
    for fdr in (0.02, 0.1, 0.3):
        chosen = choose_sets(offered, fdr, SHORT.sets)
        members = [j for finding in chosen for j in finding.features]
        assert 20 in members
        assert len(members) == len(set(members))
        assert np.mean([1 - finding.probability for finding in chosen]) <= fdr + 1e-6


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(5, 7, 2), (5, 7, 0), (0, 7, 1), (1, 7, 1), (5, 1, 3)])
def test_a_product_is_subtracted_in_place(order, dtype, shape):
    rng, (n, m, k) = np.random.default_rng(0), shape
    matrix = np.asarray(rng.normal(size=(n, m)), dtype, order)
    left, right = rng.normal(size=(n, k)), rng.normal(size=(k, m))
    expected = matrix - left @ right
    subtract_product(matrix, left, right)
    assert matrix == pytest.approx(expected, abs=1e-5)
