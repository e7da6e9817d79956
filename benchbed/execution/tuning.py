"""Choosing a method's parameters inside the training rows, with the same effort for each method."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from benchbed import progress
from benchbed.estimators.search_space import Choices, Range, read_space
from benchbed.loading.targets import describe
from benchbed.metrics.inputs import Inputs
from benchbed.metrics.standard import STANDARD
from benchbed.model_selection import Split
from benchbed.record import Record
from benchbed.results.store import StorageError

FOLDS = 3
#: Half of the trials, up to this many, are drawn at random before Optuna models the scores.
_RANDOM_TRIALS = 10


@dataclass(frozen=True)
class Search:
    chosen: Mapping[str, Any] = field(default_factory=dict)
    #: Each trial's mean score on the folds (NaN if it failed), and the seconds of its fits.
    trials: Sequence[tuple[float, float]] = ()
    warnings: Sequence[str] = ()

    def added_to(self, record: Record) -> Record:
        if not self.trials:
            return record
        return replace(
            record,
            tuned={**record.tuned, **self.chosen},
            extras=record.extras | {"trials": [list(trial) for trial in self.trials]},
            seconds=record.seconds + sum(seconds for _, seconds in self.trials),
            warnings=[*record.warnings, *self.warnings],
        )


def search(
    space: Mapping[str, Any],
    budget: int,
    defaults: Mapping[str, Any],
    folds: Sequence[Split],
    evaluate: Callable[[Mapping[str, Any], Split], Record],
    seed: int,
) -> Search:
    """`evaluate` fits with some parameters on a fold, and predicts as the job itself will.

    The first trial takes those of the `defaults` that lie in the space. Of trials with equal
    scores, the one with the fewest features wins. No setting is tried twice, so a small space
    can end before the budget does.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    values = read_space(space)
    at_random = min(_RANDOM_TRIALS, math.ceil(budget / 2))
    sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=at_random)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    first = {name: each.as_suggested(defaults.get(name, ...)) for name, each in values.items()}
    study.enqueue_trial({name: value for name, value in first.items() if value is not None})
    trials, finished, errors = [], [], []
    rng, seen = np.random.default_rng(seed), list[Mapping[str, Any]]()
    size = math.prod(each.size for each in values.values())
    for _ in progress.steps(range(int(min(budget, size)))):
        trial, tried = _new_trial(study, values, seen, rng)
        seen.append(trial.params)
        try:
            records = [evaluate(tried, fold) for fold in progress.steps(folds)]
        except StorageError:
            raise
        except Exception as error:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            trials.append((math.nan, 0.0))
            errors.append(error)
            continue
        study.tell(trial, score := _mean_score(records))
        trials.append((score, sum(record.seconds for record in records)))
        size = sum(len(r.features if r.selected is None else r.selected) for r in records)
        finished.append((round(score, 12), -size, tried))
    if not finished:
        raise errors[0]
    notes = [f"Some trials of its tuning failed. {describe(error)}" for error in errors[:1]]
    return Search(max(finished, key=lambda each: each[:2])[2], trials, notes)


def _new_trial(
    study: Any,
    values: Mapping[str, Choices | Range],
    seen: Sequence[Mapping[str, Any]],
    rng: np.random.Generator,
) -> tuple[Any, dict[str, Any]]:
    """Optuna's next trial and its parameters. Where it repeats itself, a random new one."""
    import optuna

    while True:
        trial = study.ask()
        tried = {name: each.suggest(trial, name) for name, each in values.items()}
        if (drawn := trial.params) not in seen:
            return trial, tried
        study.tell(trial, state=optuna.trial.TrialState.FAIL)  # The sampler ignores these.
        while drawn in seen:
            drawn = {name: each.draw(rng) for name, each in values.items()}
        study.enqueue_trial(drawn)


def _mean_score(records: Sequence[Record]) -> float:
    """Plain accuracy would let an empty selection win wherever a class is rare."""
    task = records[0].task
    formula = STANDARD["balanced_accuracy" if task.has_classes else task.default_metric].formula
    assert formula is not None
    with warnings.catch_warnings(action="ignore"):
        scores = [Inputs(record).apply(formula) for record in records]
    known = [score for score in scores if score is not None and math.isfinite(score)]
    return float(np.mean(known)) if known else 0.0
