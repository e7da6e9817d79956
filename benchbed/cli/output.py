"""Writing a study's folder, and telling the user where things are."""

from pathlib import Path

from rich.console import Console

from benchbed.results.study import Study


def make_console(stderr: bool = False) -> Console:
    """No markup: what it prints may be a user's text."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def write_results(study: Study, out: Path) -> None:
    from benchbed.report.files import write_tables
    from benchbed.report.page import write_report
    from benchbed.results.archive import save_study

    save_study(study, out)
    write_tables(study, out)
    write_report(study, out)


def show_results(study: Study, out: Path, console: Console) -> None:
    from benchbed.report.terminal import print_summary

    print_summary(study, console)
    console.print()
    console.print(f"Report: {out / 'report.html'}", soft_wrap=True)
    console.print(f"Tables: {out / 'results.csv'}, features.csv, summary.json", soft_wrap=True)
