"""Exact online ridge regression and kernel SVMs."""

from fitlet._core import version as __version__
from fitlet.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

__all__ = [
    "SVC",
    "SVR",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "__version__",
]
