"""Exact online ridge regression and kernel SVMs."""

from fitlet._core import version as __version__

__all__ = [
    "__version__",
]
