"""Writing a study's folder, and telling the user where things are."""

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from benchbed.results.folder import ResultFolder
from benchbed.results.study import Job, Study
from benchbed.secrets import hide_in_command, hide_in_message, hide_secrets
from benchbed.terminal_text import printable

if TYPE_CHECKING:
    from benchbed.analysis.analyse import Analysis


class _PlainConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


def make_console(stderr: bool = False) -> Console:
    """No markup and no control characters: what it prints may be a user's text."""
    return _PlainConsole(stderr=stderr, markup=False, highlight=False, emoji=False)


def without_secrets(study: Study) -> Study:
    """Also for a stored study: release 0.1.0 left some passwords in its folders."""

    def of_job(job: Job) -> Job:
        cells = [replace(cell, reason=hide_in_message(cell.reason)) for cell in job.cells]
        return replace(job, config=hide_secrets(job.config), cells=cells)

    return replace(
        study,
        commands=[hide_in_command(command) for command in study.commands],
        config=hide_secrets(study.config),
        jobs=[of_job(job) for job in study.jobs],
        references={label: of_job(job) for label, job in study.references.items()},
    )


def write_results(study: Study, folder: ResultFolder) -> "Analysis":
    """Replace the folder's files by this study's."""
    from benchbed.analysis.analyse import analyse
    from benchbed.report.files import write_tables
    from benchbed.report.page import write_report
    from benchbed.results.archive import save_study

    analysis = analyse(without_secrets(study))
    with folder.draft() as draft:
        save_study(analysis.study, draft)
        write_tables(analysis, draft)
        write_report(analysis, draft)
    return analysis


def save_and_show(study: Study, folder: ResultFolder, console: Console) -> None:
    from benchbed.report.answer.findings import model_file
    from benchbed.report.terminal import print_summary

    print_summary(analysis := write_results(study, folder), console)
    console.print()
    out = folder.path
    console.print(f"Report: {out / 'report.html'}", soft_wrap=True)
    tables = "findings.csv, effects.csv, " * bool(analysis.answers) + "features.csv, summary.json"
    console.print(f"Tables: {out / 'results.csv'}, {tables}", soft_wrap=True)
    for name in filter(None, (model_file(answer, analysis) for answer in analysis.answers)):
        model = shlex.quote(str(out / name if len(analysis.answers) > 1 else out))
        console.print(f"Model: {out / name}", soft_wrap=True)
        console.print(f"  benchbed predict {model} NEW.csv out=predictions.csv", soft_wrap=True)
