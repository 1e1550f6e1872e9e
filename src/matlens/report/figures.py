"""The look of all figures, and turning one into a picture for a page."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from matlens.report.page import Picture

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
GREY = "#777777"

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "matlens",
    "text.parse_math": False,  # a header such as "$x_$" is text
    "text.usetex": False,
}
_MOST_VECTOR_POINTS = 1500


@contextmanager
def drawing() -> Iterator[None]:
    """Make figures and pictures of them inside this block."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's browser draws the text
        yield


def panels(count: int = 1, columns: int = 3, size: tuple[float, float] = (3.3, 3.0)) -> tuple[Figure, list[Any]]:
    """A figure with ``count`` axes, each of a size in inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def scatter(axes: Any, x: Any, y: Any, **options: Any) -> None:
    """Points. Thousands of them are drawn small and as one image, to keep the page light."""
    many = len(x) > _MOST_VECTOR_POINTS
    look = {"markersize": 1.5 if many else 3.5, "alpha": 0.6, "markeredgewidth": 0, "rasterized": many}
    axes.plot(x, y, "o", **look | options)


def wrapped(text: object, width: int = 42) -> str:
    """A label that fits an axis."""
    return textwrap.fill(str(text), width, max_lines=3, placeholder="…")


def picture(figure: Figure, name: str, caption: str) -> Picture:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    return Picture(name, caption, svg.getvalue())
