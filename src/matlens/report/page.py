"""Self-contained HTML pages from the package's templates, in which all text is escaped."""

import base64
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import ChoiceLoader, Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from latex2mathml.converter import convert
from markupsafe import Markup, escape

from matlens import __version__
from matlens.runtime.files import replacing, write_text
from matlens.wording import figure

if TYPE_CHECKING:
    import pandas as pd


class Mark(NamedTuple):
    """A point that is named when pointed at. Its place is in percent of the picture, from the top left."""

    left: float
    top: float
    text: str


@dataclass(frozen=True, eq=False)
class Picture:
    """A drawn figure.

    Attributes:
        name: Its file's, without the suffix.
        width: In inches.
        png: The same for a paper, if it was asked for.
        tables: Its numbers, by the name of their file.
    """

    name: str
    caption: str
    svg: bytes
    width: float = 0.0
    marks: tuple[Mark, ...] = ()
    png: bytes | None = None
    tables: "dict[str, pd.DataFrame]" = field(default_factory=dict)

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


def write_page(package: str, path: Path, pictures: list[Picture], folder: Path | None, **context: Any) -> None:
    """Write a page that holds its pictures, and save each of them in ``folder`` too, if one is given.

    The package's ``templates/page.html`` gets the pictures by name as ``pictures``, and the filters ``figure``
    (a number for reading) and ``math`` (LaTeX that matlens made, typeset as MathML).
    """
    html = _environment(package).get_template("page.html").render(pictures={p.name: p for p in pictures}, **context)
    write_text(path, html)
    if folder is not None:
        for picture in pictures:
            _save(picture, folder)


def macros(package: str, template: str) -> Any:
    """The macros of one of a package's templates, as functions that return HTML in which all text is escaped."""
    return _environment(package).get_template(template).module


def _save(picture: Picture, folder: Path) -> None:
    from matlens.readers.tables.write import write_csv

    for suffix, content in {"svg": picture.svg, "png": picture.png}.items():
        if content:
            with replacing(folder / f"{picture.name}.{suffix}") as temporary:
                temporary.write_bytes(content)
    for name, table in picture.tables.items():
        write_csv(table, folder / f"{name}.csv")


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("matlens.report")]),
        autoescape=True,
        bytecode_cache=_template_cache(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": figure, "math": _math}
    environment.globals |= {"version": __version__, "zip": zip}
    return environment


def _template_cache() -> FileSystemBytecodeCache | None:
    """Compiled templates are kept in Jinja's private folder for this user, if it can have one."""

    class Cache(FileSystemBytecodeCache):
        def dump_bytecode(self, bucket: Any) -> None:
            with suppress(OSError):  # a full disk there must not cost a report
                super().dump_bytecode(bucket)

    try:
        return Cache(pattern=f"matlens-{__version__}-%s.cache")
    except (OSError, RuntimeError):
        return None


@lru_cache(maxsize=1024)
def _math(latex: str) -> Markup:
    # Users' names reach LaTeX only as identifiers, but a model file's symbols can be anything.
    if re.search(r'[<>&"]|\\(?:href|style|class|unicode|color|textcolor|colorbox|fcolorbox)', latex):
        return escape(latex)
    return Markup(convert(latex).replace('display="inline"', 'displaystyle="true"'))
