"""Models as C headers."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from fitlet import _core
from fitlet._persistence import Storable
from fitlet.svm import FixedPointSVC


def _steps(model: Any) -> list[Any]:
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps for part in _steps(step)]
    if hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    return [] if model is None or isinstance(model, str) else [model]


def _offset_and_scale(step: Any) -> tuple[Any, Any]:
    """Return a scaler as (x - offset) / scale."""
    kind = type(step)
    if kind not in (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler):
        raise ValueError(
            f"cannot export a pipeline with {kind.__name__}; the steps before the model may be "
            "StandardScaler, MinMaxScaler, MaxAbsScaler and RobustScaler"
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


def _joined(scalers: list[Any], estimator: Storable) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the one offset and scale that do what all the scalers do."""
    width = estimator.n_features_in_ if scalers else 0
    offset, scale = np.zeros(width), np.ones(width)
    for step in scalers:
        own_offset, own_scale = _offset_and_scale(step)
        if getattr(step, "clip", False) and not (
            step is scalers[-1] and _clamps_alike(step, estimator)
        ):
            raise ValueError(f"cannot export {type(step).__name__}(clip=True); set clip=False")
        offset, scale = offset + own_offset * scale, scale * own_scale
    return offset, scale


def export(
    model: Any,
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    precision: str = "double",
    state: bool = False,
) -> dict[str, int]:
    """Write a fitted estimator, or a Pipeline of scalers and one, as a C99 header.

    `name` begins each name in the header, and defaults to the file's. `precision` is "double" or
    "float"; a FixedPointSVC uses integers. `state` adds what a ridge model needs to go on learning
    on the device. Returns the bytes of flash and RAM that the model needs.

    Raises ValueError if the precision cannot hold the model, or its kernel is precomputed or
    callable.
    """
    if precision not in ("double", "float"):
        raise ValueError(f"precision must be 'double' or 'float', got {precision!r}")
    *scalers, estimator = _steps(model) or [model]
    if not isinstance(estimator, Storable):
        raise ValueError(f"cannot export {type(estimator).__name__}, which is no fitlet model")
    if callable(getattr(estimator, "kernel", None)):
        raise ValueError("a model with a callable kernel cannot be exported")
    if scalers and estimator._preparation is not None:
        raise ValueError("cannot export scalers before a model that prepares its own columns")
    stored = estimator._as_model(getattr(model, "feature_names_in_", []))
    offset, scale = _joined(scalers, estimator)
    return _core.export_header(
        stored, offset.tolist(), scale.tolist(), path, name, precision == "float", bool(state)
    )
