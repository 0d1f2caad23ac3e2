"""Support vector machines with scikit-learn's parameters, attributes, signs and label order."""

from fitlet.svm._classifiers import SVC, NuSVC
from fitlet.svm._compact import CompactSVC, CompactSVR
from fitlet.svm._fixed import FixedPointSVC, sweep_word_lengths
from fitlet.svm._linear import LinearSVC, LinearSVR
from fitlet.svm._outliers import OneClassSVM
from fitlet.svm._regressors import SVR, NuSVR
from fitlet.svm._search import SVMSearchCV

__all__ = [
    "SVC",
    "SVR",
    "CompactSVC",
    "CompactSVR",
    "FixedPointSVC",
    "LinearSVC",
    "LinearSVR",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "SVMSearchCV",
    "sweep_word_lengths",
]
