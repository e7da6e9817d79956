"""Where in MLflow's UI the latest command's results are."""

from functools import partial
from typing import Any

from benchbed.errors import UserError
from benchbed.tracking.internals import save_view
from benchbed.tracking.runs import RUN_FORMAT
from benchbed.tracking.store import TrackingStore, search_runs

#: The scores of runs that name none, as release 0.1.0 stored them.
_DEFAULT_SCORES = ("accuracy", "r2")
_GAPS = ("n_failed", "n_timeout", "n_skipped")


def latest_links(store: TrackingStore) -> dict[str, str]:
    """By title: the latest command's jobs compared, its summary and report, and all runs."""
    if store.file is not None and not store.file.exists():
        raise UserError("It has no runs yet. Run a job here first, or set tracking.uri.")
    with store.open() as client:
        latest = client.search_runs(
            [each.experiment_id for each in client.search_experiments()],
            f"tags.`benchbed.format` = '{RUN_FORMAT}'",
            max_results=1,
            order_by=["tags.`benchbed.sent` DESC"],
        )
        if not latest:
            return {"MLflow": "/"}
        experiment, sweep = latest[0].info.experiment_id, latest[0].data.tags["benchbed.sweep"]
        condition = f"tags.`benchbed.sweep` = '{sweep}' and tags.`benchbed.kind` = 'job'"
        jobs = search_runs(client, experiment, condition)
        scores = sorted({job.data.tags.get("benchbed.metric", "") for job in jobs} - {""})
        known = [key for key in scores or _DEFAULT_SCORES if _any_has(jobs, key)]
        # The first score and FDR share the top row.
        wanted = dict.fromkeys([*known[:1], "fdr", *known[1:], "recall", "n_selected"])
        metrics = [key for key in wanted if _any_has(jobs, key)]
        counts = {key for job in jobs for key in _GAPS if job.data.metrics.get(key)}
        metrics += sorted(counts)
        view = partial(save_view, client, experiment)
        links = {}
        if len(jobs) > 1:
            name = f"benchbed-{sweep}"
            links["Comparison"] = view(name, condition=condition, metrics=metrics, as_charts=True)
        # The summary is sent last, and a lone job is its own.
        links["Summary"] = run = f"/#/experiments/{experiment}/runs/{latest[0].info.run_id}"
        links["Report"] = f"{run}/artifacts/report.html"
        links["Runs"] = view(
            "benchbed", condition="", metrics=[*metrics, "p_value"], as_charts=False
        )
        return links


def _any_has(runs: list[Any], metric: str) -> bool:
    return any(metric in run.data.metrics for run in runs)
