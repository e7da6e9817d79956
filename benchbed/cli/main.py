"""The entry point: picks the subcommand, and turns errors into messages."""

import argparse
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from benchbed.errors import UserError, unknown
from benchbed.loading.snapshot import read_once
from benchbed.secrets import hide_in_message
from benchbed.terminal_text import printable

HELP = """\
Compare feature-selection methods, or find the columns of a table that matter.

  benchbed method=agl dataset=wdbc                     one method on one data set
  benchbed -m method=gl,agl,svm dataset=xor,wdbc,wine  every combination, compared
  benchbed experiment=mobj_tables                      a stored study
  benchbed dataset=file dataset.path=my.csv dataset.target=outcome

subcommands:
  list                   the methods, data sets, protocols, models, metrics and experiments
  fetch [NAME...]        download public data sets into the user's cache  [data_dir=DIR]
  report DIR...          rebuild a report, or merge several folders  [out=DIR] [stats.*]
                         beside stored rivals  [leaderboard=recovery|matched|own] [store=FILE.csv]
                         for a paper  [text_width=8.5cm] [names.NAME=TEXT] [label_prefix=tab:]
  predict DIR NEW.csv    apply a folder's model to new rows  [out=FILE.csv] [id=COLUMN] [at=TIME]
  validate DIR NEW.csv   score that model on new rows that hold the outcome  [out=FILE.csv]
  compare SCORES.csv     test a table of data sets by methods  [out=DIR] [lower_is_better=true]
  track DIR...           send result folders to MLflow  [tracking.uri=URI]
  ui                     start MLflow's UI  [tracking.uri=URI] [port=5000]

settings, as key=value:
  method, dataset, protocol   a name from `list`, or your own .yaml or .py file
  method.*, dataset.*         their parameters, such as method.top_k=5 or dataset.noise_var=0.4
  protocol.repeats            the number of splits
  downstream, score_with      the model that predicts from a selection; own or downstream
  tuning.budget               the number of trials for each method that has a method.search
  metrics, stats.metric       further scores, such as [f1_macro,mine.py]; the one compared
  seed, n_jobs, device        device is auto, cpu or cuda
  time_limit                  seconds for one fit; a cell past it has the status timeout
  out, cache_dir, data_dir    this command's files; finished cells; a local mirror of data sets
  tracking.uri                MLflow's store (default sqlite:///mlflow.db), or none
"""
SUBCOMMANDS = ("list", "fetch", "report", "predict", "validate", "compare", "track", "ui")
INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `benchbed --help`.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="benchbed",
        usage="benchbed [SUBCOMMAND] [-m] [key=value ...]",
        description=HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over a,b,c values")
    add = parser.add_argument
    add("-cd", "--config-dir", type=Path, metavar="DIR", help="a folder of your own YAML files")
    add("-cn", "--config-name", metavar="NAME", help="your own main YAML file, in DIR or by path")
    add("-cp", "--config-path", type=Path, metavar="DIR", help="-cd DIR, with -cn config")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="print the settings and stop")
    add("--resolve", action="store_true", help="with --cfg or --info, which always resolve ${...}")
    add("-i", "--info", nargs="?", const="all", choices=INFO, help="print how Hydra composes a job")
    add("-sc", "--shell-completion", action="store_true", help="with install=bash, zsh or fish")
    return parser


def program() -> NoReturn:
    """`main`, in a process that ends with it."""
    # Searching the libraries' objects for cycles, as they load and again at exit, would be a sixth
    # of a short command.
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status: 1 if a cell failed or timed out, 2 for bad input, 130 if interrupted."""
    words = list(sys.argv[1:] if argv is None else argv)
    # Cells run side by side, one core each. These must be set before NumPy is imported.
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # As under `python -m`: a _target_ may be a local module.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The terminal may lack a column name's letters.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _log_to_terminal(words)
    try:
        with read_once():
            return _dispatch(words)
    except UserError as error:
        print(_safe(f"Error: {error}", words), file=sys.stderr)
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        advice = (
            "Check the path, its permissions and the free space, then run the same command again. "
            "Finished cells are kept."
        )
        print(_safe(f"Error: {error}. {advice}", words), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(
            "\nInterrupted. Finished cells are kept: run the same command again to resume.",
            file=sys.stderr,
        )
        return 130


def _dispatch(words: list[str]) -> int:
    parser = _parser()
    if not words:
        parser.print_help()
        return 0
    options = parser.parse_intermixed_args(words)
    if options.shell_completion:
        from benchbed.cli.completion import complete

        return complete(options.words, SUBCOMMANDS)
    if options.config_path:
        if options.config_dir:
            raise UserError("Give one of --config-path and --config-dir, and put all files there.")
        options.config_dir, options.config_name = (
            options.config_path,
            options.config_name or "config",
        )
    if options.resolve and not (options.cfg or options.info):
        raise UserError("--resolve goes with --cfg or --info. Add --cfg job.")
    if options.words and "=" not in options.words[0] and not options.words[0].startswith("~"):
        name, *rest = options.words
        if name not in SUBCOMMANDS:
            raise UserError(f"{unknown('subcommand', name, SUBCOMMANDS)} A setting is key=value.")
        if options.cfg or options.info or options.config_name:
            raise UserError(f"{name} takes no --cfg, --info or --config-name. Remove the flag.")
        from benchbed.cli import subcommands

        return subcommands.dispatch(name, rest, options.config_dir)
    from benchbed.cli import run

    return run.run_command(options, words)


def _safe(message: str, words: Sequence[str]) -> str:
    """A message may quote the command's words, a file's content or a column's name."""
    return printable(hide_in_message(message, words))


def _log_to_terminal(words: Sequence[str]) -> None:
    class Formatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return _safe(super().format(record), words)

    handler = logging.StreamHandler()
    handler.setFormatter(Formatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("benchbed").setLevel(logging.INFO)
