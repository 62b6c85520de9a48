import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("LVTRACK_DATA"):
        pytest.skip("LVTRACK_DATA does not name the folder of real scans")
    return Path(os.environ["LVTRACK_DATA"])
