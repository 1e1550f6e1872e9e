"""What each data set holds, and whose it is."""

from importlib.resources import files

from matlens.errors import unknown

NAMES = ("ag_pd", "glass", "phase", "hardness", "yield_strength")


def describe(name: str) -> str:
    """A data set's description in Markdown: its columns, its pitfalls and its credit."""
    if name not in NAMES:
        raise unknown("data set", name, NAMES)
    return (files("matlens.datasets") / "descriptions" / f"{name}.md").read_text(encoding="utf-8")


def credit(name: str) -> str:
    """Whom to cite for a data set, as one paragraph."""
    return " ".join(describe(name).partition("## Credit")[2].split())
