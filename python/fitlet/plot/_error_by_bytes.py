"""What a compact model's accuracy costs in flash."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier

from fitlet.plot._axes import given_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def error_by_bytes(
    models: Iterable[Any], X: Any, y: Any, ax: "Axes | None" = None, label: str | None = None
) -> "Axes":
    """Draw the error of fitted compact models on the test rows X and y against their bytes.

    A model may be inside a Tabular. The error is in percent for classes, and else the RMSE.
    """
    models = list(models)
    if not models:
        raise ValueError("models is empty; pass some fitted CompactSVC or CompactSVR")
    classes = is_classifier(models[0])
    points = []
    for model in models:
        predicted, truth = model.predict(X), np.ravel(y)
        error = 100 * np.mean(predicted != truth) if classes else np.mean((predicted - truth) ** 2)
        size = getattr(model, "estimator_", model).n_bytes_
        points.append((size / 1024, error if classes else np.sqrt(error)))
    ax = given_or_new(ax)
    ax.plot(*zip(*sorted(points), strict=True), marker="o", label=label)
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlabel="tables (KB)", ylabel="test error (%)" if classes else "test RMSE")
    if label is not None:
        ax.legend()
    return ax
