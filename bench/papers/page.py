"""Puts a result's tables and picture between its two marks in the page."""

import io
from pathlib import Path
from types import ModuleType
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

from reports import Report

STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    "lines.markersize": 5,
}


def _save_picture(path: Path, result: ModuleType, found: Report) -> None:
    png = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        figure = Figure((8, 3), dpi=110, layout="constrained")
        result.draw(found, figure)
        figure.savefig(png)
    path.parent.mkdir(exist_ok=True)
    # A palette takes a third of the bytes.
    Image.open(png).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE).save(
        path, optimize=True
    )


def write(page: Path, name: str, result: ModuleType, found: Report) -> None:
    opening, closing = f"<!-- make papers ONLY={name} -->\n", "<!-- end -->\n"
    before, mark, rest = page.read_text().partition(opening)
    if not mark or closing not in rest:
        raise ValueError(f"{page} lacks {opening.strip()} or its {closing.strip()}")
    picture = f"papers/{name}.png"
    _save_picture(page.parent / picture, result, found)
    body = f"\n![{result.__doc__}]({picture})\n\n{result.tables(found)}\n\n"
    page.write_text(before + opening + body + rest[rest.index(closing) :])
