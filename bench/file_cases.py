"""Data files of several shapes, for the benchmarks of readers and commands."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

random = np.random.default_rng(0)


def decimals() -> str:
    return ",".join(f"{value:.5f}" for value in random.normal(size=21))


def full_precision() -> str:
    return ",".join(map(repr, random.normal(size=21).tolist()))


def pixels() -> str:
    values = random.integers(256, size=784) * (random.random(784) < 0.2)
    return ",".join(map(str, [*values, random.integers(10)]))


def mixed() -> str:
    age = "" if random.random() < 0.05 else random.integers(90)
    city = ["Oslo", "Rome", '"Lima, PE"'][random.integers(3)]
    numbers = f"{random.normal():.3f},{random.integers(10**6)},{random.random():.6f}"
    return f"{age},{city},{numbers},{['yes', 'no'][random.integers(2)]}"


def log_of_sales() -> str:
    """Tab-separated, with long categories and numbers of every length."""
    shop, weekday = random.integers(40), ["Monday", "Friday", "Sunday"][random.integers(3)]
    amounts = (f"{random.lognormal(2, 3):.6g}" for _ in range(7))
    return "\t".join([f"shop_number_{shop}", weekday, *amounts])


def binary_pairs() -> str:
    indices = np.sort(random.choice(123, 14, replace=False)) + 1
    return " ".join([random.choice(["+1", "-1"]), *(f"{index}:1" for index in indices)])


def real_pairs() -> str:
    indices = np.sort(random.choice(50_000, 70, replace=False)) + 1
    return " ".join([str(random.integers(5)), *(f"{i}:{random.random():.6g}" for i in indices)])


def write(path: Path, line: Callable[[], str], megabytes: float) -> Path:
    """Write up to a megabyte of lines, as many times as it takes."""
    lines = []
    size = 0
    while size < 1e6 * min(1, megabytes):
        lines.append(line() + "\n")
        size += len(lines[-1])
    path.write_text("".join(lines) * max(1, round(megabytes)))
    return path
