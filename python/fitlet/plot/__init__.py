"""Figures, one module each. They need matplotlib: pip install 'fitlet[plot]'."""

from fitlet.plot._error_by_bytes import error_by_bytes
from fitlet.plot._learning_curve import learning_curve
from fitlet.plot._noc_cache_sweep import noc_cache_sweep
from fitlet.plot._noc_latency import noc_latency
from fitlet.plot._noc_links import noc_links
from fitlet.plot._path import path
from fitlet.plot._svm_grid import svm_grid

__all__ = [
    "error_by_bytes",
    "learning_curve",
    "noc_cache_sweep",
    "noc_latency",
    "noc_links",
    "path",
    "svm_grid",
]
