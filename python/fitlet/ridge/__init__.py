"""Exact online ridge regression, as scikit-learn estimators."""

from fitlet.ridge._classifier import OnlineRidgeClassifier
from fitlet.ridge._grouped import GroupedRidge
from fitlet.ridge._path import RidgePath
from fitlet.ridge._regressor import OnlineRidge, OnlineRidgeCV
from fitlet.ridge._selector import ForwardSelector

__all__ = [
    "ForwardSelector",
    "GroupedRidge",
    "OnlineRidge",
    "OnlineRidgeCV",
    "OnlineRidgeClassifier",
    "RidgePath",
]
