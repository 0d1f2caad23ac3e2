"""Exact online ridge regression and kernel SVMs."""

from fitlet._core import version as __version__
from fitlet._persistence import load
from fitlet.ridge import ForwardSelector, OnlineRidge, OnlineRidgeClassifier, OnlineRidgeCV
from fitlet.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM, SVMSearchCV

__all__ = [
    "SVC",
    "SVR",
    "ForwardSelector",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "OnlineRidge",
    "OnlineRidgeCV",
    "OnlineRidgeClassifier",
    "SVMSearchCV",
    "__version__",
    "load",
]
