"""The empirical risk minimiser: the network on every column, with no group penalty."""

from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.group_lasso.network import NetworkMethod
from benchbed.plugins.methods.group_lasso.plans import Plan
from benchbed.plugins.methods.group_lasso.recipe import Recipe
from benchbed.plugins.methods.group_lasso.tuning import Trainer


class ERM(NetworkMethod):
    """A network that predicts and does not select.

    It has the parameters of `GroupLasso`, less `lambdas`, `cv` and `rule`, and its attributes
    `n_iter_` and `classes_`.
    """

    def _plan(self, problem: Problem, recipe: Recipe) -> Plan[None]:
        [fit] = yield from Trainer(problem, recipe).fresh_fits(0.0)
        self._keep(problem, fit)
