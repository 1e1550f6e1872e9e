"""The look of all figures, and turning one into a picture for a page."""

import io
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from matlens.report.page import Mark, Picture

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
GREY = "#777777"

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.hinting": "no_hinting",  # the layout must measure text as wide as it is drawn, at any size
    "svg.hashsalt": "matlens",
    "text.parse_math": False,  # a header such as "$x_$" is text
    "text.usetex": False,
}
_MOST_VECTOR_POINTS = 1500
_MOST_MARKS = 6000
_DRAWING = threading.RLock()  # Matplotlib's settings are those of the whole process
_NAMED: WeakKeyDictionary[Any, Sequence[str]] = WeakKeyDictionary()


@contextmanager
def drawing() -> Iterator[None]:
    """Make figures and pictures of them inside this block."""
    with _DRAWING, mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's browser draws the text
        yield


def panels(count: int = 1, columns: int = 3, size: tuple[float, float] = (3.3, 3.0)) -> tuple[Figure, list[Any]]:
    """A figure with ``count`` axes, each of a size in inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for ax in axes if count > 1 else ():
        ax.locator_params(nbins=5)
    return figure, axes


def scatter(axes: Any, x: Any, y: Any, names: Sequence[str] = (), **options: Any) -> None:
    """Points. Thousands of them are drawn small and as one image, to keep the page light."""
    many = len(x) > _MOST_VECTOR_POINTS
    look = {"markersize": 1.5 if many else 3.5, "alpha": 0.6, "markeredgewidth": 0, "rasterized": many}
    named(axes.plot(x, y, "o", **look | options)[0], names)


def named(points: Any, names: Sequence[str]) -> None:
    """Have the page name each point of a plot or a scatter when it is pointed at."""
    if len(names):
        _NAMED[points] = names


def plain_log(ax: Any, which: str) -> None:
    """Make an axis that has been drawn on logarithmic, with plain numbers at its ticks."""
    getattr(ax, f"set_{which}scale")("log")
    axis, (low, high) = getattr(ax, f"{which}axis"), getattr(ax, f"get_{which}lim")()
    ticks = (
        MaxNLocator(4, steps=[1, 2, 5, 10])
        if high < 6 * low
        else LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,), numticks=6)
    )
    axis.set(
        major_locator=ticks, major_formatter=FuncFormatter(lambda x, _: f"{x:.6g}"), minor_formatter=NullFormatter()
    )


def wrapped(text: object, width: int = 42) -> str:
    """A label that fits an axis."""
    return textwrap.fill(str(text), width, max_lines=3, placeholder="…")


def picture(figure: Figure, name: str, caption: str) -> Picture:
    if engine := figure.get_layout_engine():  # left to savefig, the layout would cost a whole drawing more
        engine.execute(figure)
        figure.set_layout_engine(None)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    return Picture(name, caption, svg.getvalue(), figure.get_figwidth(), _marks(figure))


def for_paper(figure: Figure, name: str, caption: str, tables: dict[str, pd.DataFrame]) -> Picture:
    """A picture with a PNG of 300 dpi, and with its numbers under what their files' names add to its own."""
    drawn, png = picture(figure, name, caption), io.BytesIO()
    figure.savefig(png, format="png", dpi=300, pil_kwargs={"compress_level": 3})
    return replace(drawn, png=png.getvalue(), tables={name + end: table for end, table in tables.items()})


def _marks(figure: Figure) -> tuple[Mark, ...]:
    """Where the named points lie in a figure that has been laid out. Of too many, those that stand most alone."""
    marks = []
    for points in (child for axes in figure.axes for child in axes.get_children() if child in _NAMED):
        own: Any = points
        is_line = hasattr(own, "get_xydata")
        transform = own.get_transform() if is_line else own.get_offset_transform()
        pixels = transform.transform(own.get_xydata() if is_line else own.get_offsets())
        places, frame = 100 * pixels / figure.bbox.size, own.axes.bbox.padded(1)
        marks += [
            Mark(left, 100 - up, text)
            for (left, up), pixel, text in zip(places.tolist(), pixels.tolist(), _NAMED[points], strict=True)
            if frame.contains(*pixel)
        ]
    if len(marks) > _MOST_MARKS:
        cells = np.array([mark[:2] for mark in marks]).round()
        _, cell, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
        marks = [marks[i] for i in np.argsort(counts[cell], kind="stable")[:_MOST_MARKS]]
    return _merged(marks)


def _merged(marks: list[Mark]) -> tuple[Mark, ...]:
    """Marks at one place, such as repeats of an alloy on a map, become one that names the first few."""
    texts: dict[tuple[float, float], list[str]] = {}
    for mark in marks:
        texts.setdefault((round(mark.left, 1), round(mark.top, 1)), []).append(mark.text)
    return tuple(
        Mark(*place, "\n".join(own[:5] + [f"and {len(own) - 5} more"] * (len(own) > 5))) for place, own in texts.items()
    )
