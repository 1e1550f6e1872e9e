"""How commands print. Users' text stays text: no markup is read, and no control character gets through."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from matlens.patterns import regex

console = Console(markup=False, highlight=False, emoji=False)

_WORD = regex(r"(?m)^ *\d+ +\S+|\S+")  # a row's number stays with its name
_LONGEST_WORD = 120


def say(*lines: str) -> None:
    """Lines are never broken, so that a formula can be copied whole."""
    console.file.write("".join([printable(line) + "\n" for line in lines]))  # Rich is slow for a long audit
    console.file.flush()


def heading(text: str) -> None:
    console.out("\n" + printable(text), style="bold")


def show_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A table of names in the first column and figures in the others."""
    lines = [[printable(cell) for cell in row] for row in (headers, *rows)]
    widths = _widths(list(zip(*lines, strict=True)))
    table = Table(box=None, pad_edge=False, width=sum(widths) + 2 * (len(widths) - 1))
    for position, width in enumerate(widths):
        table.add_column(lines[0][position], justify="right" if position else "left", overflow="fold", width=width)
    for row in lines[1:]:
        table.add_row(*row)
    console.print(table, crop=False)


def _widths(columns: Sequence[Sequence[str]]) -> list[int]:
    """Columns are narrowed to fit the terminal, but not so far that a formula or number would be broken."""
    texts = ["\n".join(cells) for cells in columns]
    widths = [max(map(cell_len, text.split("\n"))) for text in texts]
    least = [min(max(map(cell_len, _WORD.findall(text)), default=0), _LONGEST_WORD) for text in texts]
    excess = sum(widths) + 2 * (len(widths) - 1) - console.width
    for place in sorted(range(len(widths)), key=lambda place: least[place] - widths[place]):
        cut = min(max(excess, 0), widths[place] - least[place])
        widths[place], excess = widths[place] - cut, excess - cut
    return widths


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)
