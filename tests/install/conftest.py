import os
import subprocess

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
