"""What the usable rows hold: repeated measurements and their noise floor, and how often each element occurs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from matlens.arrays import Ints
from matlens.materials.material import Material
from matlens.readers.audit import Repeats, counted, listed
from matlens.units import split_header


def composition_codes(materials: Sequence[Material]) -> list[int]:
    """A number that equal compositions share, however they were written."""
    codes: dict[frozenset[tuple[str, int]], int] = {}
    by_object: dict[int, int] = {}
    for material in materials:
        if id(material) not in by_object:
            key = frozenset((symbol, round(share * 1e6)) for symbol, share in material.composition.items())
            by_object[id(material)] = codes.setdefault(key, len(codes))
    return [by_object[id(material)] for material in materials]


def element_counts(materials: Sequence[Material], codes: list[int]) -> tuple[tuple[str, int], ...]:
    """For each element, the number of distinct compositions that hold it, commonest first."""
    distinct = dict(zip(codes, materials, strict=True)).values()
    return label_counts([symbol for material in distinct for symbol in material.composition])


def label_counts(labels: Any) -> tuple[tuple[str, int], ...]:
    """Each label with its count, commonest first."""
    return tuple(sorted(Counter(labels).items(), key=lambda item: (-item[1], item[0])))


def find_repeats(
    target: str, values: NDArray[Any], inputs: pd.DataFrame, rows: Ints, names: NDArray[Any]
) -> Repeats | None:
    """The disagreement among measurements with equal inputs, or None if there are no such measurements."""
    repeated = inputs.duplicated(keep=False).to_numpy()
    if not repeated.any():
        return None
    groups = inputs[repeated].groupby(list(inputs.columns), sort=False).ngroup().to_numpy()
    frame = pd.DataFrame({"group": groups, "value": values[repeated], "row": rows[repeated], "name": names[repeated]})
    by_group = frame.groupby("group")["value"]
    n_groups = by_group.ngroups
    if values.dtype == object:
        spread = by_group.size() - frame.groupby(["group", "value"]).size().groupby("group").max()
        noise = float(spread.sum() / len(frame))
        finding = f"{noise:.1%} of them differ from their group's commonest class"
    else:
        spread = by_group.max() - by_group.min()
        noise = float((((frame["value"] - by_group.transform("mean")) ** 2).sum() / (len(frame) - n_groups)) ** 0.5)
        amount = (
            f"{noise:.3g} {split_header(target)[1]}".strip()
            if noise < 1000
            else f"{noise:.0f} {split_header(target)[1]}".strip()
        )
        finding = f"their standard deviation, {amount}, is the noise floor for these inputs"
        if noise == 0:
            finding = "they agree exactly, so they may be copies"
    worst = tuple(_described(frame[frame["group"] == group]) for group in spread[spread > 0].nlargest(5).index)
    description = (
        f"Repeats of {target}: {len(frame):,} rows fall in {counted(n_groups, 'group')} with equal inputs; {finding}."
    )
    return Repeats(target, n_groups, len(frame), noise, description, worst)


def _described(group: pd.DataFrame) -> str:
    values = sorted(set(group["value"]))
    span = listed(values) if isinstance(values[0], str) else f"{values[0]:g} to {values[-1]:g}"
    return f"{group['name'].iloc[0]} (rows {listed([str(row) for row in group['row']], 6)}): {span}".strip()
