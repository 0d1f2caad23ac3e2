"""Scalers and an estimator, or a search, as one model."""

import os
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from fitlet import _core
from fitlet._persistence import Storable
from fitlet._tables import to_bytes
from fitlet._tabular import Tabular
from fitlet.svm import FixedPointSVC
from fitlet.svm._search import _dense


def _steps(model: Any) -> list[Any]:
    """Return the steps that change the rows, and then the estimator."""
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps for part in _steps(step)]
    if hasattr(model, "cv") and hasattr(model, "fit"):
        check_is_fitted(model)
    if hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    idle = model is None or isinstance(model, str) or getattr(model, "func", None) is _dense
    # imbalanced-learn's samplers act only in fit.
    return [] if idle or hasattr(model, "fit_resample") else [model]


def _offset_and_scale(step: Any, action: str) -> tuple[Any, Any]:
    """Return a scaler as (x - offset) / scale."""
    kind = type(step)
    if kind not in (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler):
        raise ValueError(
            f"cannot {action} a pipeline with {kind.__name__}; the steps before the model may be "
            "StandardScaler, MinMaxScaler, MaxAbsScaler and RobustScaler; skops stores any "
            "pipeline, and skl2onnx converts most"
        )
    check_is_fitted(step)
    scale = 1.0 if step.scale_ is None else np.asarray(step.scale_, np.float64)
    if kind is MinMaxScaler:
        return step.data_min_ - step.feature_range[0] / scale, 1 / scale
    if kind is StandardScaler:
        return (step.mean_ if step.with_mean else 0.0), scale
    return (step.center_ if getattr(step, "with_centering", False) else 0.0), scale


def _clamps_alike(scaler: Any, estimator: Storable) -> bool:
    return (
        isinstance(estimator, FixedPointSVC)
        and estimator.frac_bits is not None
        and estimator.input_int_bits == 0
        and tuple(getattr(scaler, "feature_range", ())) == (0, 1)
    )


def as_one_model(model: Any, action: str) -> _core.Model:
    """`action` is for messages."""
    *scalers, estimator = _steps(model) or [model]
    if hasattr(estimator, "best_threshold_") or hasattr(estimator, "threshold"):
        raise ValueError(
            f"cannot {action} the threshold of a {type(estimator).__name__}\n"
            "  hint: fit it with response_method='decision_function' on y == the class to find; "
            f"then {action} its estimator_, and compare the decision values with the threshold"
        )
    if not isinstance(estimator, Storable | Tabular):
        raise ValueError(f"cannot {action} {type(estimator).__name__}, which is no fitlet model")
    if callable(getattr(estimator, "kernel", None)):
        raise ValueError(f"cannot {action} a model with a callable kernel; use pickle")
    if scalers and (isinstance(estimator, Tabular) or estimator._preparation is not None):
        raise ValueError(f"cannot {action} scalers before a model that prepares its own columns")
    if isinstance(estimator, Tabular):
        return estimator._as_file()

    named = [step for step in scalers if hasattr(step, "feature_names_in_")]
    stored = estimator._as_file(named[0].feature_names_in_ if named else ())
    search = model[-1] if isinstance(model, Pipeline) else model
    if (positive := getattr(search, "pos_label_", None)) is not None:
        stored.set_positive_class(to_bytes(positive))
    for step in scalers:
        offset, scale = _offset_and_scale(step, action)
        if getattr(step, "clip", False) and not (
            step is scalers[-1] and _clamps_alike(step, estimator)
        ):
            raise ValueError(f"cannot {action} {type(step).__name__}(clip=True); set clip=False")
        ones = np.ones(step.n_features_in_)
        minmax = type(step) is MinMaxScaler
        stored.add_scaler((offset * ones).tolist(), (scale * ones).tolist(), minmax)
    return stored


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, a Pipeline of scalers and one, or a search, as one model file.

    The scalers may be StandardScaler, MinMaxScaler, MaxAbsScaler and RobustScaler. Of a search,
    the best estimator is written. load() returns an estimator that does the scaling itself.
    """
    as_one_model(model, "save").save(path)
