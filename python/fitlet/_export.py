"""Models as C headers."""

import os
from typing import Any

from fitlet import _core
from fitlet._pipelines import as_one_model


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
    "float"; a FixedPointSVC or a model of `max_bytes` uses integers. `state` adds what a ridge
    model needs to go on learning on the device. Returns the bytes of flash and RAM that the
    model needs.

    Raises ValueError if the precision cannot hold the model, or its kernel is precomputed or
    callable.
    """
    if precision not in ("double", "float"):
        raise ValueError(f"precision must be 'double' or 'float', got {precision!r}")
    stored = as_one_model(model, "export")
    return _core.export_header(stored, path, name, precision == "float", bool(state))
