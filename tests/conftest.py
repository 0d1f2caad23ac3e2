import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The real data. Without it a test skips; in CI it fails."""
    folder = Path(os.environ.get("FITLET_DATA", ROOT / "../shared/data")).resolve()
    if not folder.is_dir():
        stop = pytest.fail if "CI" in os.environ else pytest.skip
        stop(f"no data in {folder}; set FITLET_DATA")
    return folder


@pytest.fixture(scope="session")
def fitlet_command():
    """The native program, as `make test` builds it."""
    return Path(os.environ.get("FITLET_COMMAND", ROOT / "build/dev/cli/fitlet"))
