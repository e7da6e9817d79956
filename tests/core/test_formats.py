"""What each released format stored still opens whole. Add a sample per version; edit none."""

from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest

from benchbed.analysis.analyse import analyse
from benchbed.errors import UserError
from benchbed.metrics import Metric
from benchbed.metrics.scoring import measure
from benchbed.report.files import write_tables
from benchbed.results import formats
from benchbed.results.archive import STUDY_FILE, load_study
from benchbed.results.explanation import Explanation
from benchbed.results.formats import RECORD_FORMAT, STUDY_FORMAT
from benchbed.results.store import Store, read_packed, write_packed

SAMPLES = sorted((Path(__file__).parent / "formats").iterdir())
COSTS = ("fit_seconds", "cpu_seconds", "peak_memory_mb")
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


def test_the_present_versions_have_a_sample():
    assert STUDY_FORMAT in {read_packed(each / STUDY_FILE)["format"] for each in SAMPLES}
    records = [path for each in SAMPLES for path in each.glob("cache/??/*")]
    assert RECORD_FORMAT in {read_packed(path)["format"] for path in records}


@each_sample
def test_a_result_folder_gives_the_tables_that_it_gave(sample, tmp_path):
    write_tables(analyse(load_study(sample)), tmp_path)
    for name in "results.csv", "features.csv":
        stored = pd.read_csv(sample / name)
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / name)[stored.columns], stored)


@each_sample
def test_a_record_gives_the_metrics_that_it_gave(sample):
    cells = [cell for job in load_study(sample).jobs for cell in job.cells]
    assert cells
    for cell in cells:
        metrics = measure(Store(sample / "cache").load(cell.record))[0]
        # A tuned cell's time includes its trials, which are records of their own.
        stored = {k: v for k, v in cell.metrics.items() if k not in COSTS or not cell.tuned}
        assert {name: metrics[name] for name in stored} == pytest.approx(stored)


def test_every_field_is_stored():
    """But for the model, which has a file of its own, and the code of a metric."""
    for kind in formats._KEYS:
        unstored = {Explanation: {"model"}, Metric: {"formula"}}.get(kind, set())
        assert {each.name for each in fields(kind)} - unstored == set(formats._keys(kind)), kind


def test_a_folder_from_a_later_version_asks_for_an_upgrade(tmp_path):
    write_packed(tmp_path / STUDY_FILE, {"format": STUDY_FORMAT + 1})
    with pytest.raises(UserError, match="Upgrade"):
        load_study(tmp_path)
