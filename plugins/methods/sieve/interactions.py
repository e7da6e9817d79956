"""Which of the chosen features act together: what a sum of one-feature effects cannot explain."""

import math
from itertools import combinations

import numpy as np
from scipy.special import expit, softmax

from benchbed.nn.backends.numba_backend import fit
from benchbed.nn.jobs import Job, Prox
from benchbed.nn.network import Data, Network
from benchbed.plugins.methods.sieve.basis import DEGREES, Term
from benchbed.plugins.methods.sieve.model import NETWORK_ROWS, Model
from benchbed.plugins.methods.sieve.scan import scan_partners
from benchbed.plugins.methods.sieve.score import Residual, Span

#: The chance of reporting any pair or triple where the effects only add up, at each order.
LEVEL = 0.005
#: An interaction must explain this share of the target's variance, however sure it is.
SMALLEST_SHARE = 0.005
MAX_FEATURES = 32
MAX_REPORTED = 12


def find_interactions(model: Model) -> list[tuple[int, ...]]:
    """Pairs and triples of features, the surest first."""
    if len(model.chosen) < 2:
        return []
    problem, basis, target = model.problem, model.basis, model.target
    features = np.sort(sorted(model.chosen, key=lambda j: -model.chosen[j])[:MAX_FEATURES])
    found: list[Term] = []
    span = _span_of_sum(model, found)
    smallest = SMALLEST_SHARE * target.var(axis=1).sum() * basis.n_rows

    def evidence(term: Term, residual: Residual) -> float:
        count = math.comb(len(features), len(term.features)) * len(DEGREES)
        if len(term.features) == 3:
            pairs = [basis.expand(Term(pair, 1)) for pair in combinations(term.features, 2)]
            residual = Residual(target, residual.span.plus(np.vstack(pairs)), problem.groups)
        return model.surprise(term, [], residual) - math.log(count / LEVEL)

    for _ in range(MAX_REPORTED):
        residual = Residual(target, span, problem.groups)
        if not len(residual.outputs):
            break
        terms = scan_partners(basis, residual.outputs, features, features)
        evidences = {term: evidence(term, residual) for term in terms}
        best = max(evidences, key=evidences.__getitem__)
        if evidences[best] < 0:
            break
        before = np.square(span.remove(target)).sum()
        if before - np.square(span.plus(basis.expand(best)).remove(target)).sum() < smallest:
            break
        found.append(best)
        span = _span_of_sum(model, found)
    return list(dict.fromkeys(term.features for term in found))


def _span_of_sum(model: Model, terms: list[Term]) -> Span:
    """Each feature's own effect, and `terms`. For classes they add in probability or log odds."""
    problem, n_rows = model.problem, model.basis.n_rows
    degree = max(d for d in DEGREES if d == 1 or d * len(model.chosen) <= n_rows / 6)
    singles = [Term((j,), degree) for j in model.chosen]
    functions = np.vstack([model.functions(term) for term in singles + terms])
    span = Span.of(np.vstack([np.ones(n_rows), functions]))
    if problem.task == "regression":
        return span
    data = Data(functions.T, problem.y, problem.n_classes)
    rows = np.random.default_rng(problem.seed).permutation(n_rows)[: 5 * NETWORK_ROWS]
    start = Network.random(len(functions), [], data.n_outputs, problem.seed)
    job = Job(data, start, Prox(learning_rate=0.1), penalty=0.3 / len(rows), rows=rows)
    logits = fit(job).network.outputs(data.X).astype(np.float64)
    return span.plus(expit(logits)[None] if logits.ndim == 1 else softmax(logits, axis=1).T)
