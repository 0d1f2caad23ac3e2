"""Checks the types of the estimators' parameters. The core checks their ranges."""

from datetime import timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_random_state


def number(name: str, value: Any) -> float:
    if type(value) is not float and not isinstance(value, Real):
        raise ValueError(f"{name} must be a number, got {value!r}")
    return float(value)


def whole_number(name: str, value: Any, bits: int) -> int:
    if (type(value) is not int and not isinstance(value, Integral)) or abs(int(value)) >> bits:
        raise ValueError(f"{name} must be a whole number below 2**{bits}, got {value!r}")
    return int(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def duration_text(duration: timedelta | np.timedelta64) -> str:
    """Return a duration as the core reads it. That of pandas may have nanoseconds."""
    exact = np.timedelta64(getattr(duration, "asm8", duration))
    if np.datetime_data(exact.dtype)[0] in ("Y", "M", "generic"):
        raise ValueError(f"a duration needs a unit of fixed length, such as days, got {duration!r}")
    return f"{exact / np.timedelta64(1, 's')}s"


def gamma_option(gamma: object) -> str | float:
    if not isinstance(gamma, str):
        return number("gamma", gamma)
    if gamma not in ("scale", "auto"):
        raise ValueError(f"gamma must be 'scale', 'auto' or a number, got {gamma!r}")
    return gamma


def seed_from(random_state: object) -> int:
    """None is a fixed seed, so that fits repeat and NumPy's global state is left alone."""
    if random_state is None:
        return 0
    return int(check_random_state(random_state).randint(2**31 - 1))


def thread_limit(n_jobs: object) -> int:
    """Return n_jobs as the core takes it, where 0 stands for None."""
    if n_jobs is None:
        return 0
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, got {n_jobs!r}")
    return max(-(2**16), min(int(n_jobs), 2**16))
