"""How the core's pipeline is to train each of fitlet's estimators."""

from numbers import Integral
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor

from fitlet import _core
from fitlet._parameters import flag
from fitlet._tables import to_bytes
from fitlet.ridge import GroupedRidge, OnlineRidgeCV
from fitlet.ridge._base import BaseRidge
from fitlet.ridge._inputs import class_weights_of, grid_of, options_of
from fitlet.svm import FixedPointSVC
from fitlet.svm._base import BaseSVM
from fitlet.svm._compact import BaseCompact
from fitlet.svm._linear import BaseLinear


def task_of(estimator: Any) -> str:
    if is_classifier(estimator):
        return "classify"
    return "regress" if is_regressor(estimator) else "outliers"


def _svm_recipe(svm: BaseSVM | BaseLinear | BaseCompact) -> _core.Recipe:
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
    if isinstance(svm, BaseCompact):
        return _core.Recipe.compact(svm._options(), by_label, seed)
    return _core.Recipe.svm(svm._options(), by_label, seed)


def recipe_of(estimator: Any) -> _core.Recipe:
    if isinstance(estimator, OnlineRidgeCV):
        alphas = grid_of("alphas", estimator.alphas)
        return _core.Recipe.ridge_search(
            options_of(estimator, 1.0), alphas, estimator._forgettings()
        )
    if isinstance(estimator, GroupedRidge):
        adaptive_std = flag("adaptive_std", estimator.adaptive_std)
        return _core.grouped_recipe(estimator._options(), adaptive_std)
    if isinstance(estimator, BaseRidge):
        weights, balance = class_weights_of(getattr(estimator, "class_weight", None))
        by_label = [(to_bytes(label).strip(), weights[label]) for label in weights]
        probability = flag("probability", getattr(estimator, "probability", False))
        return _core.Recipe.ridge(estimator._options(), by_label, balance, probability)
    if isinstance(estimator, BaseSVM | BaseLinear | BaseCompact):
        return _svm_recipe(estimator)
    if isinstance(estimator, FixedPointSVC):
        weights, _ = class_weights_of(estimator.class_weight)
        by_label = [(to_bytes(label).strip(), weights[label]) for label in weights]
        return _core.Recipe.fixed_svm(estimator._options(), estimator.frac_bits is None, by_label)
    raise ValueError(
        f"estimator must be one of fitlet's regressors, classifiers or OneClassSVM, or an "
        f"SVMSearchCV, got {estimator!r}; put a GridSearchCV around the Tabular instead"
    )


def extras_of(training: _core.Training) -> dict[str, Any]:
    """Return the fitted attributes that the model itself does not have."""
    if len(errors := training.alpha_errors()):
        results = {"alphas_": training.alphas(), "loo_errors_": errors}
    elif len(errors := training.forgetting_errors()):
        results = {"forgettings_": training.forgettings(), "prequential_errors_": errors}
    else:
        return {}
    return results | {"best_score_": -errors.min()}
