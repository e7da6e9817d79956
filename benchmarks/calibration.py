"""Are a method's findings true as often as it promises? `python benchmarks/calibration.py sieve`

It plants outcomes on real tables, fits the method, and prints the figures beside those of each
other method that has results for the same problems. Every fit is kept in `--out`, so a run
resumes; a change of code refits.
The public data sets come from BENCHBED_DATA, or else are downloaded.
"""

import argparse
import itertools
import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from calibration_fit import arrays, fit
from calibration_summary import summarise

from benchbed.data.dataset import Dataset
from benchbed.data.planting import SHAPES
from benchbed.loading.fingerprint import fingerprint
from benchbed.plugins.datasets.hiv import DRUGS, hiv, position_of
from benchbed.plugins.datasets.planted import planted
from benchbed.seeds import derive_seed

ROOT = Path(__file__).resolve().parents[1]
TABLES = {
    "dev": ["wdbc", "sonar", "prostate", "spambase", "colon"],
    "final": [
        *("divorce", "iono", "mfeat", "mice", "leukemia", "arrhythmia"),
        *("biodeg", "cnae", "libras", "ozone", "wpbc"),
    ],
}
TASKS = ("regression", "binary")
PARTS = ("planted", "noise", "hiv")
MAX_ROWS = 1000
Results = dict[tuple[Any, ...], dict[str, Any]]


class Case(NamedTuple):
    """One problem. For HIV the table is the drug."""

    part: str
    table: str
    shape: str
    task: str
    seed: int

    def load(self) -> Dataset:
        if self.part == "hiv":
            return hiv(drug=self.table)
        outcome = {"signal": 0} if self.part == "noise" else {"shape": self.shape}
        return planted(derive_seed(*self), self.table, task=self.task, max_rows=MAX_ROWS, **outcome)


def cases(args: argparse.Namespace) -> list[Case]:
    tables = [table for word in args.tables for table in TABLES.get(word, [word])]
    grid = itertools.product(args.seeds, tables, args.shapes, args.tasks)
    in_turn = itertools.cycle(itertools.product(args.tasks, tables))
    first = args.seeds[0]
    every = [
        *(Case("planted", table, shape, task, seed) for seed, table, shape, task in grid),
        *(
            Case("noise", table, f"draw {draw}", task, first)
            for draw, (task, table) in zip(range(args.draws), in_turn, strict=False)
        ),
        *(Case("hiv", drug, "", "regression", first) for drug in DRUGS),
    ]
    return [case for case in every if case.part in args.parts]


def truth(case: Case, data: Dataset) -> dict[str, Any]:
    """Each true column or copy with the true column that it stands for."""
    assert data.roles is not None
    place = data.X.columns.get_loc
    pairs = [*((name, name) for name in data.roles.true), *data.roles.copies.items()]
    known = {"columns": data.X.shape[1], "true": [[place(a), place(b)] for a, b in pairs]}
    return known | ({"positions": list(map(position_of, data.X))} if case.part == "hiv" else {})


def read(path: Path) -> Results:
    """The last result of each problem. A line that a kill cut short is passed over."""
    lines = path.read_text().splitlines() if path.exists() else []
    rows = [json.loads(line) for line in lines if line.endswith('"end": 1}')]
    return {Case(*row["case"]): row for row in rows}


def run(args: argparse.Namespace, path: Path, target: str) -> None:
    code = fingerprint([target])
    settings = {key: yaml.safe_load(value) for key, value in (s.split("=", 1) for s in args.set)}
    if args.method == "sieve":  # As the command does for `dataset=planted`.
        settings.setdefault("dependence", "none")
    stored, wanted = read(path), cases(args)
    path.parent.mkdir(parents=True, exist_ok=True)
    for number, case in enumerate(wanted, 1):
        levels = [0.1, *(level for level in args.levels if level != 0.1 and case.part == "planted")]
        row = stored.get(case, {})
        complete = "skipped" in row or set(map(str, levels)) <= set(row.get("levels", ()))
        if complete and row["code"] == code:
            continue
        data = case.load()
        task = "regression" if case.task == "regression" else "classification"
        context = {"task": task, "random_state": derive_seed(*case, "fit")}
        answer = fit(target, settings | context, arrays(data), levels)
        with path.open("a") as file:
            row = {"case": case, "code": code, **truth(case, data), **answer, "end": 1}
            file.write("\n" + json.dumps(row))
        if sys.stderr.isatty():
            print(f"{number} of {len(wanted)}", end="\r", file=sys.stderr)


def arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("method", help="sieve, susie, ipss or knockoffs")
    add("--set", nargs="+", default=[], metavar="KEY=VALUE", help="the method's settings")
    add("--tables", nargs="+", default=["dev"], help="dev (the default), final, or names")
    add("--seeds", nargs="+", type=int, default=[0, 1])
    add("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    add("--tasks", nargs="+", choices=[*TASKS, "multiclass"], default=TASKS)
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--levels", nargs="+", type=float, default=[0.05, 0.2], help="levels beside fdr=0.1")
    add("--draws", type=int, default=100, help="of pure noise, over the tables in turn")
    add("--out", type=Path, default=Path("outputs/calibration"))
    add("--no-fit", action="store_true", help="only print what is stored, from whichever code")
    return parser.parse_args(words)


def main(words: list[str] | None = None) -> None:
    args = arguments(words)
    label = " ".join([args.method, *args.set])
    path, config = args.out / f"{label}.jsonl", ROOT / "conf" / "method" / f"{args.method}.yaml"
    if args.no_fit:
        pass
    elif config.exists():
        run(args, path, yaml.safe_load(config.read_text())["_target_"])
    else:
        raise SystemExit(f"There is no method {args.method}. See --help.")
    stored = {each.stem: read(each) for each in [path, *sorted(args.out.glob("*.jsonl"))]}
    wanted = [case for case in cases(args) if case in stored[label]]
    results = {name: [rows[c] for c in wanted if c in rows] for name, rows in stored.items()}
    print(summarise({name: rows for name, rows in results.items() if rows}))


if __name__ == "__main__":
    main()
