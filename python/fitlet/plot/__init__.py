"""Figures, one module each. They need matplotlib: pip install 'fitlet[plot]'."""

from fitlet.plot._learning_curve import learning_curve
from fitlet.plot._svm_grid import svm_grid

__all__ = [
    "learning_curve",
    "svm_grid",
]
