"""Each site's properties in a family of compounds, such as the radii and charges of a perovskite's ions."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan, sqrt
from typing import NamedTuple, Self

import numpy as np

from matlens.arrays import Floats
from matlens.expressions.variables import Variable, variable_of
from matlens.features.blocks.feature_set import FeatureValues
from matlens.features.family import Family, Offer
from matlens.features.sites.choice import compound_rule
from matlens.features.sites.notes import compound_notes, remark_on
from matlens.features.sites.tables import SHORT, site_tables
from matlens.materials.elements import ATOMIC_NUMBERS, SYMBOLS
from matlens.materials.material import Material
from matlens.materials.properties import Property
from matlens.materials.sites.assignment import Occupation, near_ratio
from matlens.materials.sites.ions import Ion
from matlens.materials.sites.recognition import SiteRule
from matlens.readers.dataset import Records
from matlens.units import Unit
from matlens.wording import listed


class _OfIons(NamedTuple):
    latex: str
    unit: str
    meaning: str
    value: Callable[[Ion, int], float]


_OF_IONS = {
    "r": _OfIons("r", "Å", "ionic radius", Ion.radius),
    "n": _OfIons("n", "", "oxidation state", lambda ion, _: ion.charge),
    "d": _OfIons("d", "", "number of d electrons", lambda ion, _: ion.d_electrons),
    "lone_pair": _OfIons(r"\ell", "", "share of ions with a lone pair", lambda ion, _: ion.has_lone_pair),
}
_IONIC_TABLES = ("electronegativity", "ionisation_energy")
_OTHER_TABLES = ("radius", "electronegativity", "VEC", "ionisation_energy", "melting_point")
# What a formula pays, in operations, for a quantity that is less familiar than a radius or a charge.
_RARITY = {"electronegativity": 1, "d": 1, "lone_pair": 2, "ionisation_energy": 2, "melting_point": 1}
_MOST_DOPANTS = 16
_FILL, _EXCESS, _TOLERANCE, _OCTAHEDRAL = "occupancy", "charge_left", "tolerance_factor", "octahedral_factor"
_OF_WHOLE = {
    _TOLERANCE: ("t", "Goldschmidt tolerance factor, (r_A + r_X)/(√2 (r_B + r_X))"),
    _OCTAHEDRAL: (r"\mu", "octahedral factor, r_B/r_X"),
    _EXCESS: ("q", "charge of the formula unit, where no oxidation states balance"),
}


@dataclass(frozen=True)
class SiteColumn:
    """A quantity's mean on a site, or its standard deviation there; or a quantity of the whole compound."""

    source: str
    site: int | None = None
    spread: bool = False


@dataclass(frozen=True, eq=False)
class CompoundSites(Family):
    """The features of formulas that share a stoichiometry.

    Attributes:
        tables: The properties of elements that are averaged on each site.
        occupants: The elements that each site held.
        prefix: Goes before each name if a column of the table has one of them, as ``r_A``.
    """

    rule: SiteRule
    tables: dict[str, Property]
    columns: tuple[SiteColumn, ...]
    occupants: tuple[tuple[str, ...], ...]
    prefix: str = ""

    def __post_init__(self) -> None:
        sites, ionic = range(len(self.rule.prototype.amounts)), self.rule.prototype.ionic
        for own in self.columns:
            known = [*_OF_WHOLE] * ionic if own.site is None else [*self.tables, _FILL, *SYMBOLS, *[*_OF_IONS] * ionic]
            if own.source not in known or own.site not in (None, *sites):
                raise ValueError(f"{own} has no definition")

    @classmethod
    def choose(cls, offer: Offer) -> Self | None:
        if (rule := compound_rule(offer)) is None:
            return None
        materials = list({(own.name, own.site): own for own in offer.records.materials or ()}.values())
        found = [(own, sites) for own in materials if (sites := rule.occupation(own))]
        ionic, elements = rule.prototype.ionic, {name for own, _ in found for name in own.composition}
        tables = site_tables(offer, _IONIC_TABLES if ionic else _OTHER_TABLES, elements)
        sources, places = [*[*_OF_IONS] * ionic, *tables], range(len(rule.prototype.amounts))
        columns = [SiteColumn(own, site, spread) for spread in (False, True) for own in sources for site in places]
        columns += _dopants([own for _, own in found])
        columns += [SiteColumn(_FILL, site) for site in places] + [SiteColumn(_EXCESS)] * ionic
        columns += [SiteColumn(_TOLERANCE), SiteColumn(_OCTAHEDRAL)] * ("perovskite" in rule.prototype.name)
        occupants = tuple(tuple(sorted({name for _, own in found for name in own.elements[site]})) for site in places)
        columns = [own for own in columns if own.source != "lone_pair" or not own.spread]
        family = cls(rule, tables, tuple(columns), occupants)
        varies = np.ptp([family._row(own) for _, own in found], axis=0) > 1e-9
        kept = (own for own, does in zip(family.columns, varies, strict=True) if does or _is_basic(own))
        family = replace(family, columns=tuple(kept))
        taken = {variable_of(header).name for header in offer.records.inputs}
        offer.notes.extend(compound_notes(rule, found))
        return replace(family, prefix="site_" * any(own.name in taken for own in family.variables))

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(map(self._variable, self.columns))

    @property
    def leading(self) -> tuple[str, ...]:
        return tuple(own.name for own in self.variables)

    @property
    def accepts_compositions(self) -> bool:
        return True

    def of_records(self, records: Records) -> FeatureValues:
        return self._of(records.materials or ())

    def of_fractions(self, fractions: Floats) -> FeatureValues:
        """These come from a grid or a path, on which only compounds like the fitted ones are meant."""
        table = FeatureValues(np.full((len(fractions), len(self.columns)), np.nan), {})
        has_vacancies = any(own.source == _FILL for own in self.columns)
        near = np.flatnonzero(near_ratio(fractions, self.rule.prototype, 0.06 if has_vacancies else 0.005)).tolist()
        amounts = ({SYMBOLS[z]: float(fractions[row, z]) for z in np.flatnonzero(fractions[row])} for row in near)
        table.values[near], reasons = self._of([Material("", own) for own in amounts], strictly=True)
        table.problems.update(dict.fromkeys(np.flatnonzero(np.isnan(table.values[:, 0])).tolist(), self._stranger))
        table.problems.update({near[row]: reason for row, reason in reasons.items()})
        return table

    @property
    def _stranger(self) -> str:
        return (
            f"It is not a compound of the form {self.rule.prototype} like the fitted ones, whose sites are the inputs."
        )

    def remarks(self, records: Records) -> list[str]:
        materials = {(own.name, own.site): own for own in records.materials or ()}
        found = {key: remark_on(self.rule, own) for key, own in materials.items()}
        return [found[own.name, own.site] for own in records.materials or ()]

    def _of(self, materials: Sequence[Material], strictly: bool = False) -> FeatureValues:
        table = FeatureValues(np.full((len(materials), len(self.columns)), np.nan), {})
        known: dict[object, list[float] | None] = {}
        for row, material in enumerate(materials):
            if (key := (material.name, material.site, *material.composition.items())) not in known:
                sites = self.rule.occupation(material)
                known[key] = self._row(sites) if sites and not (strictly and self._is_unlike(sites)) else None
            if values := known[key]:
                table.values[row] = values
            if not values or isnan(sum(values)):
                table.problems[row] = self._reason(material, bool(values))
        return table

    def _is_unlike(self, sites: Occupation) -> bool:
        """Whether it has a charge or vacancies as no fitted row had, or an element that they had only elsewhere."""
        sources, fitted = {own.source for own in self.columns}, {name for own in self.occupants for name in own}
        if any(fitted & site.keys() - {*usual} for site, usual in zip(sites.elements, self.occupants, strict=False)):
            return True
        return (bool(sites.excess) and _EXCESS not in sources) or (_FILL not in sources and self._has_vacancies(sites))

    def _has_vacancies(self, sites: Occupation) -> bool:
        return sum(n for site in sites.elements for n in site.values()) < sum(self.rule.prototype.amounts) - 0.03

    def _reason(self, material: Material, has_sites: bool) -> str:
        if has_sites:
            gaps = ((name, table.lacks(list(material.composition))) for name, table in self.tables.items())
            return next(f"No {name} is known for {listed(lacking)}." for name, lacking in gaps if lacking)
        assigner = self.rule.assigner
        if assigner.has_ratio(material.composition) and (lacking := assigner.lacking(material.composition)):
            return f"No ionic radius is known for {listed(lacking)} as a cation."
        return self._stranger

    def _row(self, sites: Occupation) -> list[float]:
        moments: dict[tuple[str, int], tuple[float, float]] = {}

        def moment(source: str, site: int, spread: bool = False) -> float:
            if (source, site) not in moments:
                moments[source, site] = _moments(self._weighted(sites, source, site))
            return moments[source, site][spread]

        def whole(source: str) -> float:
            a, b, x = (moment("r", site) for site in (0, 1, len(sites.ions) - 1))
            return {_TOLERANCE: (a + x) / sqrt(2) / (b + x), _OCTAHEDRAL: b / x, _EXCESS: sites.excess}[source]

        return [whole(c.source) if c.site is None else moment(c.source, c.site, c.spread) for c in self.columns]

    def _weighted(self, sites: Occupation, source: str, site: int) -> list[tuple[float, float]]:
        """The values on a site, each with its amount."""
        prototype = self.rule.prototype
        if source == _FILL:
            return [(sum(sites.elements[site].values()) / prototype.amounts[site], 1.0)]
        if source in ATOMIC_NUMBERS and source not in self.tables:
            return [(name == source, n) for name, n in sites.elements[site].items()]
        if source in self.tables:
            values = self.tables[source].values
            return [(values.item(ATOMIC_NUMBERS[name] - 1), n) for name, n in sites.elements[site].items()]
        return [(_OF_IONS[source].value(ion, prototype.coordination(site)), n) for ion, n in sites.ions[site].items()]

    def _variable(self, column: SiteColumn) -> Variable:
        if column.site is None:
            latex, meaning = _OF_WHOLE[column.source]
            name, may_vanish = self.prefix + column.source, column.source == _EXCESS
            return Variable(name, Unit(), meaning, latex, may_vanish=may_vanish, from_blocks=True)
        prototype, source, name = self.rule.prototype, column.source, SHORT.get(column.source, column.source)
        name = source if source == "radius" and prototype.ionic else name
        letter = prototype.letters[column.site]
        if table := self.tables.get(source):
            latex, unit, meaning = f"{{{table.latex}}}" if table.latex else "", table.unit, table.description
        elif source in ATOMIC_NUMBERS:
            latex, unit, meaning, name = rf"x(\mathrm{{{source}}})", Unit(), f"share of {source}", f"x_{source}"
        elif source == _FILL:
            latex, unit, meaning = "f", Unit(), "occupancy"
        else:
            latex, unit, meaning = _OF_IONS[source].latex, Unit.parse(_OF_IONS[source].unit), _OF_IONS[source].meaning
        latex, meaning = rf"{latex or Variable(name).typeset}_\mathrm{{{letter}}}", f"{meaning} on the {letter} site"
        meaning += f", at coordination {prototype.coordination(column.site)}" * (source == "r")
        if column.spread:
            name, latex, meaning = f"sd_{name}", rf"\sigma({latex})", f"spread of the {meaning}"
        return Variable(
            f"{self.prefix}{name}_{letter}",
            unit,
            meaning,
            latex,
            source=f"{source}_{letter}",
            n_operations=column.spread + _RARITY.get(source, 0),
            kind=source * (not unit and source != "n"),
            may_vanish=column.spread or source in ("d", "lone_pair", *SYMBOLS),
            from_blocks=True,
        )


def _dopants(found: list[Occupation]) -> list[SiteColumn]:
    """The share of each element that is varied by degrees on a site, as x is in La(1-x)Sr(x)MnO3."""
    shares = defaultdict(list)
    for site, held in (pair for own in found for pair in enumerate(own.elements) if len(pair[1]) > 1):
        for name, amount in held.items():
            shares[name, site].append(round(amount / sum(held.values()), 6))
    varied = sorted((key for key, own in shares.items() if len(set(own)) > 1), key=lambda key: (-len(shares[key]), key))
    return [SiteColumn(name, site) for name, site in varied[:_MOST_DOPANTS]]


def _is_basic(column: SiteColumn) -> bool:
    """Radii and charges stay even if all rows share them, since a user's own tolerance factor needs r_X."""
    return column.source in ("r", "n") and not column.spread


def _moments(weighted: list[tuple[float, float]]) -> tuple[float, float]:
    if len(weighted) == 1:
        return 1.0 * weighted[0][0], 0.0 * weighted[0][0]
    total = sum(weight for _, weight in weighted)
    mean = sum(value * weight for value, weight in weighted) / total
    spread = sqrt(sum((value - mean) ** 2 * weight for value, weight in weighted) / total)
    return round(mean, 11), round(spread, 11)
