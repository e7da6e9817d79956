"""What a tuning value of `sieve` does: `python benchmarks/sieve_settings.py search.tempering=1`.

Each argument is a variant, with its changes joined by commas. It is fitted to the same planted
outcomes as the defaults, and the table gives the paired differences. The first row changes only
the seed, which shows the noise.
"""

import argparse
import time
import warnings
from ast import literal_eval
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchbed.methods import Sieve
from benchbed.plugins.datasets.planted import planted
from benchbed.plugins.methods.sieve.settings import Settings, settings_for

TABLES = ("wdbc", "sonar", "colon", "libras", "house")
TASKS = ("regression", "binary")


def changed(settings: Settings, variant: str) -> Settings:
    for change in filter(None, variant.split(",")):
        path, value = change.split("=")
        group, name = path.split(".")
        part = replace(getattr(settings, group), **{name: literal_eval(value)})
        settings = replace(settings, **{group: part})
    return settings


def measure(variant: str, draws: int, reseed: int = 0) -> np.ndarray:
    """(draws, 3): `set_fdr`, `set_power` and CPU seconds."""

    class Variant(Sieve):
        def _settings(self, n_rows: int) -> Settings:
            return changed(settings_for(n_rows), variant)

    rows = []
    for seed in range(draws):
        data = planted(seed, TABLES[seed % len(TABLES)], task=TASKS[seed % 2], max_rows=300)
        assert data.roles is not None
        model, start = Variant(dependence="none", random_state=seed + reseed), time.process_time()
        with patch("benchbed.plugins.methods.sieve.estimator.Blend"):
            sets = model.fit(data.X.fillna(data.X.median()), data.y).sets_
        true = [each for each in sets if data.X.columns[each].isin(data.roles.true).any()]
        power = sum(1 / len(each) for each in true) / len(data.roles.true)
        rows.append(
            ((len(sets) - len(true)) / max(len(sets), 1), power, time.process_time() - start)
        )
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="+")
    parser.add_argument("--draws", type=int, default=100)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    measure("", 2)
    defaults = measure("", given.draws)
    print("| Variant | set_fdr | set_power | CPU seconds |\n|---|---|---|---|")
    print("| Defaults | {:.3f} | {:.3f} | {:.3f} |".format(*defaults.mean(axis=0)), flush=True)
    for variant in ["", *given.variants]:
        gaps = measure(variant, given.draws, reseed=0 if variant else given.draws) - defaults
        errors = gaps.std(axis=0, ddof=1) / np.sqrt(len(gaps))
        cells = (f"{m:+.3f} ± {e:.3f}" for m, e in zip(gaps.mean(axis=0), errors, strict=True))
        print(f"| {variant or 'Another seed'} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
