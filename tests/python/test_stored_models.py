"""Every model that a release has stored opens whole. scripts/store_models.py writes them."""

import re
from pathlib import Path

import pytest

import fitlet

ROOT = Path(__file__).parent.parent.parent
MODELS = sorted((ROOT / "tests/io/models").glob("*/*.fitlet"))


@pytest.fixture(scope="module")
def read_entries():
    """The reader in the description of the format, which shares no code with fitlet."""
    page = (ROOT / "docs/model-format.md").read_text()
    names = {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], names)
    return names["read_entries"]


def test_there_is_a_stored_model_of_every_estimator():
    storable = {name for name in fitlet.__all__ if hasattr(getattr(fitlet, name), "save")}
    assert {type(fitlet.load(path)).__name__ for path in MODELS} == storable


def cells(lines):
    return [cell if cell.isalpha() else float(cell) for line in lines for cell in line.split(",")]


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_predicts_as_it_did_and_loses_no_entry(cli, read_entries, path):
    data, *expected = path.with_suffix(".txt").read_text().splitlines()
    # Kernels are computed in float32, whose last digit depends on the instruction set.
    predicted = cells(cli.lines("predict", path, path.parent / data))
    assert predicted == pytest.approx(cells(expected), abs=1e-4)

    fitlet._core.Model.load(path).save(cli.folder / "again")
    again = read_entries(cli.folder / "again")
    for name, values in read_entries(path).items():
        assert repr(again[name]) == repr(values), name
