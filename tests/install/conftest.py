import os
import re
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command away from the checkout and its modules, and returns what it printed."""
    folder = tmp_path_factory.mktemp("elsewhere")
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command, **variables):
        done = subprocess.run(
            command, cwd=folder, env=inherited | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def check_licences():
    """Checks that a folder has the licence of each dependency, and of each of `more`."""
    declared = (Path(__file__).parents[2] / "cmake/dependencies.cmake").read_text()
    dependencies = re.findall(r"fitlet_dependency\((\w+)", declared)
    assert "fmt" in dependencies

    def check(folder, more=()):
        for name in (*dependencies, *more):
            assert f"({name}.txt)" in (folder / "README.md").read_text()
            assert re.search("permi(ssion|tted)", (folder / f"{name}.txt").read_text(), re.I)

    return check


@pytest.fixture
def check_command(run, tmp_path):
    """Checks that an installed command trains both learners and predicts with them."""
    rows = [f"{x},{x % 3},{'low' if x < 20 else 'high'}\n" for x in range(40)]
    (tmp_path / "train.csv").write_text("".join(["x,noise,level\n", *rows]))
    (tmp_path / "new.csv").write_text("x,noise\n35,1\n4,1\n")

    def check(command):
        for learner in ("ridge", "svm"):
            model = tmp_path / f"{learner}.fitlet"
            run(command, learner, tmp_path / "train.csv", "-o", model)
            assert run(command, "predict", model, tmp_path / "new.csv") == "high\nlow\n"

    return check
