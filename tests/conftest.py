import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def trial_data():
    """The folder of public trial data, which is not ours to ship."""
    if not (folder := os.environ.get("TRIALMON_TEST_DATA")):
        pytest.skip("TRIALMON_TEST_DATA does not name the folder of public trial data")
    return Path(folder)
