"""How the core's pipeline is to train each of fitlet's estimators."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from fitlet import _core
from fitlet._tables import to_bytes
from fitlet.ridge import OnlineRidgeCV
from fitlet.ridge._base import BaseRidge
from fitlet.ridge._inputs import options_of
from fitlet.svm import FixedPointSVC
from fitlet.svm._base import BaseSVM
from fitlet.svm._linear import BaseLinear


def task_of(estimator: Any) -> str:
    if is_classifier(estimator):
        return "classify"
    return "regress" if is_regressor(estimator) else "outliers"


def _svm_recipe(svm: BaseSVM | BaseLinear) -> _core.Recipe:
    if callable(getattr(svm, "kernel", None)):
        raise ValueError("Tabular takes a kernel by its name, and no function")
    weights: Any = getattr(svm, "class_weight", None)
    by_label = []
    if isinstance(weights, dict):
        # The classes are not known yet, so the pipeline finds them by their spelling.
        by_label = [(to_bytes(label).strip(), float(weights[label])) for label in weights]
        svm = clone(svm).set_params(class_weight=None)
    seed = getattr(svm, "random_state", None)
    # A whole number is the command's own seed.
    seed = int(seed) if isinstance(seed, Integral) and 0 <= int(seed) < 2**64 else None
    if isinstance(svm, BaseLinear):
        return _core.Recipe.linear(svm._options(), by_label, seed)
    return _core.Recipe.svm(svm._options(), by_label, seed)


def recipe_of(estimator: Any) -> _core.Recipe:
    if isinstance(estimator, OnlineRidgeCV):
        given: Any = estimator.alphas
        alphas = [] if given is None else np.array(given, np.float64).ravel().tolist()
        if given is not None and not alphas:
            raise ValueError("alphas has no values; pass None for the default ones")
        return _core.Recipe.ridge(options_of(estimator, 1.0), True, alphas)
    if isinstance(estimator, BaseRidge):
        return _core.Recipe.ridge(estimator._options(), False, [])
    if isinstance(estimator, BaseSVM | BaseLinear):
        return _svm_recipe(estimator)
    if isinstance(estimator, FixedPointSVC):
        return _core.Recipe.fixed_svm(estimator._options(), estimator.frac_bits is None)
    raise ValueError(
        f"estimator must be one of fitlet's regressors, classifiers or OneClassSVM, or an "
        f"SVMSearchCV, got {estimator!r}; put a GridSearchCV around the Tabular instead"
    )


def extras_of(training: _core.Training) -> dict[str, Any]:
    """Return the fitted attributes that the model itself does not have."""
    errors = training.alpha_errors()
    if not len(errors):
        return {}
    return {"alphas_": training.alphas(), "loo_errors_": errors, "best_score_": -errors.min()}
