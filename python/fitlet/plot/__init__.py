"""Figures, one module each. They need matplotlib: pip install 'fitlet[plot]'."""

from fitlet.plot._svm_grid import svm_grid

__all__ = [
    "svm_grid",
]
