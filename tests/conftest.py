import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

# These would otherwise report their use over the network.
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "ORT_DISABLE_TELEMETRY": "1"}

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


@pytest.fixture(scope="session")
def read_entries():
    """The reader in the description of the format, which shares no code with fitlet."""
    page = (ROOT / "docs/model-format.md").read_text()
    names = {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], names)
    return names["read_entries"]


class Cli:
    """Runs the fitlet command in a folder of its own."""

    def __init__(self, command, folder):
        self.command = command
        self.folder = folder

    def start(self, *arguments, **options):
        return subprocess.Popen([self.command, *map(str, arguments)], cwd=self.folder, **options)

    def run(self, *arguments, code=0, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        done = subprocess.run([self.command, *map(str, arguments)], cwd=self.folder, **options)
        assert done.returncode == code, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def lines(self, *arguments, **options):
        return self.run(*arguments, **options).stdout.splitlines()

    def numbers(self, *arguments, **options):
        return np.loadtxt(self.lines(*arguments, **options), delimiter=",")

    def error(self, *arguments, code=1, **options):
        return self.run(*arguments, code=code, **options).stderr

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name


@pytest.fixture
def cli(fitlet_command, tmp_path):
    return Cli(fitlet_command, tmp_path)


@pytest.fixture
def pets(cli):
    """A small table with a category, a missing cell and text labels."""
    rows = ["4,short,cat", "30,long,dog", "5,long,cat", ",short,dog", "3,short,cat", "25,short,dog"]
    return cli.write("pets.csv", "\n".join(["weight,fur,animal", *rows, ""]))
