"""The three benchmarks of the reconfigurable SVM paper, encoded to the sizes in its Table 1."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class PaperSet:
    X: Array
    y: Array
    C: float
    gamma: float
    #: The hardware's training time in the paper's Table 3.
    paper_seconds: float

    def write_csv(self, path: Path) -> Path:
        np.savetxt(path, np.column_stack([self.X, self.y]), "%.17g", ",")
        return path


def _cells(path: Path) -> Array:
    cells = np.loadtxt(path, str, delimiter=",")
    return cells[(cells != "?").all(axis=1)]


def _one_hot(cells: Array, values: str) -> Array:
    return (cells[:, :, None] == np.array(list(values))).reshape(len(cells), -1).astype(float)


def dermatology_table(data: Path) -> Array:
    """Return the complete rows: 33 scores from 0 to 3, the age, and the class from 1 to 6."""
    return _cells(data / "uci/dermatology.data").astype(float)


def paper_sets(data: Path) -> dict[str, PaperSet]:
    skin = _cells(data / "uci/dermatology.data")
    tumours = _cells(data / "uci/wdbc.data")
    sizes = tumours[:, 2:].astype(float)
    scaled = (sizes - sizes.min(axis=0)) / np.ptp(sizes, axis=0)
    boards = _cells(data / "uci/tic-tac-toe.data")
    won = 1 * (boards[:, 9] == "positive")
    return {
        "dermatology": PaperSet(
            _one_hot(skin[:, :33], "0123"), 1 * (skin[:, 34] == "4"), 10, 0.125, 1.045
        ),
        "wdbc": PaperSet(scaled, 1 * (tumours[:, 1] == "M"), 1, 1, 0.348),
        "tic-tac-toe": PaperSet(_one_hot(boards[:, :9], "xob"), won, 3, 0.5, 3.761),
    }
