"""Which shells, sublattices and environments describe a set of structures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from matlens.errors import InputError, unknown
from matlens.features.feature_set import FeatureSet
from matlens.features.settings import MAX_SHELLS, FeatureSettings, listed, named_moments
from matlens.features.statistic import ENTROPY, Feature, Quantity
from matlens.materials.arrangement import NeighbourRule, arrangement_of
from matlens.materials.blocks import Moment
from matlens.materials.convert import as_material
from matlens.materials.elements import SYMBOLS
from matlens.materials.material import Material
from matlens.materials.parent import PROTOTYPES, Lattice
from matlens.materials.properties import Property

DEFAULT_SHELLS = 5
MAX_CUTOFF = 12.0  # Å
# With at most this share of unclear structures, those are left out; with more, the bonds are.
_FEW = 0.2


def neighbour_rule(settings: FeatureSettings) -> NeighbourRule:
    """The rule that the settings ask for."""
    cutoffs = listed(settings.cutoff)
    n_shells = (len(cutoffs) or DEFAULT_SHELLS) if settings.shells is None else int(settings.shells)
    if not all(isinstance(cutoff, Real) and 0 < float(cutoff) <= MAX_CUTOFF for cutoff in cutoffs):
        raise InputError(f"A cutoff must be a length above 0 and up to {MAX_CUTOFF:g} Å, not {settings.cutoff!r}.")
    if cutoffs and (np.any(np.diff(cutoffs) <= 0) or not n_shells == len(cutoffs) <= MAX_SHELLS):
        raise InputError(f"Give one cutoff for each shell, in rising order and at most {MAX_SHELLS}.")
    parent = None if settings.parent is None else _lattice(settings.parent)
    return NeighbourRule(max(n_shells, 1), tuple(map(float, cutoffs)), parent)


def _lattice(parent: Any) -> Lattice:
    from matlens.readers.structures import read_structure

    if isinstance(parent, str | PathLike):
        if str(parent).lower() in PROTOTYPES:
            return Lattice.of(*PROTOTYPES[str(parent).lower()])
        if not Path(parent).exists():
            raise unknown("parent lattice or file", str(parent), PROTOTYPES)
        parent = read_structure(Path(parent))
    atoms = as_material(parent, "The parent lattice").structure
    if atoms is None or not atoms.pbc.all():
        raise InputError("The parent lattice must be a structure that is periodic in all three directions.")
    return Lattice.of(atoms.cell.array, atoms.get_scaled_positions())


class Survey:
    """What a set of structures have in common, and the features that follow. Reasons are added to ``notes``."""

    def __init__(self, materials: Sequence[Material], settings: FeatureSettings, notes: list[str]) -> None:
        self._settings, self._notes = settings, notes
        self._rule = neighbour_rule(settings)
        self._found = [(material.name, arrangement_of(material, self._rule)) for material in materials]
        self._has_sublattices = any(arrangement.sublattices for _, arrangement in self._found)
        self._set_aside_unclear()

    def features(self, tables: Mapping[str, Property], entropy: bool, demanded: set[str]) -> FeatureSet:
        """The features. Properties in ``demanded`` are always used; of the others, as many as tell something new."""
        sublattices = self._mixed_sublattices() if self._settings.sublattices else []
        parts = {name: self._usable(tables, demanded, name) for name in sublattices}
        elsewhere = {table.name for usable in parts.values() for table in usable}
        # A demanded table with gaps is kept, to be refused with the missing block, unless a sublattice can use it.
        whole = self._usable(tables, demanded, "", despite_gaps=demanded - elsewhere)
        features = self._on("", whole, demanded, brief=bool(parts))
        for name, usable in parts.items():
            features += self._on(name, usable, demanded, brief=len(parts) > 1)
        if entropy:
            features += [Feature(Quantity(ENTROPY, sublattice=name)) for name in sublattices or [""]]
        quantities = [feature.quantity for feature in features]
        used = {quantity.source: tables[quantity.source] for quantity in quantities if quantity.source in tables}
        needs_neighbours = any(q.shell for q in quantities) or any(t.block == "cluster" for t in used.values())
        is_defined = not any(quantity.local or quantity.sublattice for quantity in quantities)
        mixes = is_defined and not (needs_neighbours and self._has_sublattices)
        return FeatureSet(tuple(features), used, self._rule, accepts_compositions=mixes)

    def _set_aside_unclear(self) -> None:
        unclear = [(name, found) for name, found in self._found if not found.n_shells("")]
        if not unclear or self._settings.shells == 0:
            return
        name, first = unclear[0]
        example = f"{name}: {first.doubt(1, '')}"
        if len(unclear) <= _FEW * len(self._found):
            self._found = [(name, found) for name, found in self._found if found.n_shells("")]
        elif self._rule.parent:
            raise InputError(
                f"{len(unclear)} of {len(self._found)} structures do not fit the parent lattice. {example} "
                "Give the lattice that they derive from, or none."
            )

    def _mixed_sublattices(self) -> list[str]:
        """The sublattices that every structure has and that hold more than one element."""
        counts = Counter(name for _, found in self._found for name in found.sublattices)
        common = [name for name, count in counts.items() if count == len(self._found)]
        if 0 < counts["cation"] < len(self._found) and counts["cation"] >= (1 - _FEW) * len(self._found):
            odd = next(name for name, found in self._found if "cation" not in found.sublattices)
            self._notes.append(f"Sublattices are not used: {odd} does not divide into cations and anions.")
        return [name for name in common if len(self._elements(name)) > 1]

    def _elements(self, sublattice: str) -> list[str]:
        present = np.concatenate([found.elements[found.species(sublattice)] for _, found in self._found])
        return [SYMBOLS[element] for element in np.unique(present)]

    def _usable(
        self,
        tables: Mapping[str, Property],
        demanded: set[str],
        sublattice: str,
        despite_gaps: set[str] | None = None,
    ) -> list[Property]:
        """The tables that are complete for these sites and tell their elements apart, the demanded ones first."""
        elements = self._elements(sublattice)
        usable = []
        for table in sorted(tables.values(), key=lambda table: table.name not in demanded):
            if table.name in (despite_gaps or ()):
                usable.append(table)
            elif table.block == "cluster":
                continue
            elif np.isnan(values := table.among(elements)).any():
                if not sublattice:
                    lacking = ", ".join(table.lacks(elements)) or "some pairs"
                    self._notes.append(f"{table.name} is not used for all sites: it is not known for {lacking}.")
            elif np.ptp(values) > 0 or len(elements) == 1:
                usable.append(table)
        return usable

    def _clear_shells(self, sublattice: str) -> int:
        wanted = 0 if self._settings.shells == 0 else self._rule.n_shells
        return wanted and min(wanted, *(found.n_shells(sublattice) for _, found in self._found))

    def _note_unclear(self, shell: int, sublattice: str) -> None:
        unclear = [(name, found) for name, found in self._found if found.n_shells(sublattice) < shell]
        name, first = unclear[0]
        what = "Bonds are" if shell == 1 else f"Shells from {shell} on are"
        remedy = "" if self._rule.parent or sublattice else " A parent lattice or a cutoff would settle it."
        self._notes.append(
            f"{what} not used{f' among {sublattice} sites' * bool(sublattice)}, being unclear in {len(unclear)} of "
            f"{len(self._found)} structures. {name}: {first.doubt(shell, sublattice)}{remedy}"
        )

    def _on(self, sublattice: str, tables: list[Property], demanded: set[str], brief: bool) -> list[Feature]:
        """The features of one set of sites. Brief ones leave room for those of the other sublattices."""
        settings = self._settings
        elements = self._elements(sublattice)
        n = len(elements)
        wanted = 1 if brief and not sublattice else 2 if brief else self._rule.n_shells
        wanted = wanted if settings.shells is None or not sublattice and brief else settings.shells
        n_shells = min(wanted, self._clear_shells(sublattice))
        if n_shells < wanted and settings.shells != 0:
            self._note_unclear(n_shells + 1, sublattice)

        def first(candidates: list[Property], count: int) -> list[Property]:
            return [table for place, table in enumerate(candidates) if place < count or table.name in demanded]

        def of(table: Property, moments: Sequence[Moment], shell: int = 0, local: bool = False) -> list[Feature]:
            difference = table.block == "atom" and shell > 0
            return [Feature(Quantity(table.name, shell, difference, local, sublattice), m) for m in moments]

        # n elements leave room for n - 1 independent atom properties and n (n - 1) / 2 pair contrasts.
        atoms = first([table for table in tables if table.block == "atom"], min(n - 1, 3 if brief else 7) or 1)
        full = named_moments(settings.statistics, ["mean", "sd"] if brief or n > 2 else ["mean", "sd", "skew"])
        features = [feature for table in atoms for feature in of(table, full)]
        if not n_shells:
            return features
        differences = named_moments(settings.differences, ["mean"])
        contrasts = [table for table in tables if table.block == "pair" or (table in atoms and differences)]
        contrasts.sort(key=lambda table: (table.name not in demanded, table.block != "pair"))
        contrasts = first(contrasts, min(n * (n - 1) // 2, 3 if brief else 6))
        for table in contrasts:
            own = named_moments(settings.statistics, ["mean", "sd"] if table.name != "unlike" else ["mean"])
            features += of(table, differences if table.block == "atom" else own, shell=1)
        for table in tables:
            features += of(table, full) if table.block == "cluster" else []
        complete = [table for table in contrasts if not np.isnan(table.among(elements)).any()]
        for shell in range(2, n_shells + 1):
            features += [
                feature for table in complete[: 4 if shell == 2 else 3] for feature in of(table, ["mean"], shell)
            ]
        if settings.environments and (sublattice or not brief):
            for shell in range(1, min(n_shells, 1 if brief else 2) + 1):
                for table in complete[: 2 if shell == 1 else 1]:
                    features += of(table, ["sd", "skew"], shell, local=True)
                for table in atoms[: 2 if shell == 1 else 1]:
                    quantity = Quantity(table.name, shell, local=True, sublattice=sublattice)
                    features += [Feature(quantity, "sd"), Feature(quantity, "skew")]
        return features
