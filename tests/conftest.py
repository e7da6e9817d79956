from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The local mirror of the public data sets."""
    if not SHARED_DATA.is_dir():
        pytest.skip("no mirror of the public data sets at ../shared/data")
    return SHARED_DATA
