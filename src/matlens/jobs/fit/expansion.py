"""What a cluster expansion has learned: the size of each orbit's interaction."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from matlens.arrays import Floats, State
from matlens.models.recipe import FittedModel
from matlens.wording import counted

if TYPE_CHECKING:
    from matlens.models.clusters.model import ClusterModel
    from matlens.report.page import Picture

_MOST_SHOWN = 12


@dataclass(frozen=True)
class OrbitFinding:
    """One orbit that the expansion uses.

    Attributes:
        edges: The distances between its corners in Å, longest first.
        radius: The corners' mean distance from their centre, in Å.
        sublattices: The letter of each corner's.
        species: Those of each corner, which name the places along the axes of ``table``.
        multiplicity: Its clusters in each primitive cell.
        table: What one cluster adds to a cell's total, for each way to occupy it.
        size: The RMS of that table's entries.
        standard_error: The same of their posterior standard deviations.
        interaction: The factor of the product of spins, if each corner has two species; ``size`` with a sign.
        reach: How much all its clusters change the target if they are occupied alike, as an RMS over the ways.
    """

    name: str
    order: int
    edges: list[float]
    radius: float
    sublattices: list[str]
    species: list[tuple[str, ...]]
    multiplicity: int
    table: Floats
    size: float
    standard_error: float
    interaction: float | None
    reach: float


class Expansion(NamedTuple):
    """One task's cluster expansion."""

    task: str
    unit: str
    model: "ClusterModel"
    orbits: list[OrbitFinding]

    @property
    def strongest(self) -> list[OrbitFinding]:
        return sorted((own for own in self.orbits if own.order > 1), key=lambda own: -own.reach)[:_MOST_SHOWN]

    def sentences(self) -> list[str]:
        from matlens.features.clusters.naming import lattice_in_words
        from matlens.features.clusters.orbits import ORDERS

        model, parts = self.model, []
        for order in range(2, len(ORDERS) + 1):
            if used := [own.edges[0] for own in self.orbits if own.order == order]:
                offered = sum(own.order == order for own in model.space.orbits)
                parts.append(f"{len(used)} of {offered} orbits of {ORDERS[order]}s, up to {max(used):.1f} Å across")
        sentences = [f"The lattice that was found: {lattice_in_words(model.lattice)}."]
        sentences.append(f"The expansion uses {'; '.join(parts) or 'only the composition of each sublattice'}.")
        spins = (
            f"{species[int(basis[0].argmax())]} is +1 and {species[int(basis[0].argmin())]} is −1"
            for species, basis in zip(model.lattice.species, model.space.bases, strict=True)
            if len(species) == 2
        )
        if named := list(dict.fromkeys(spins)):
            sentences.append(f"The spin of {'; '.join(named).replace('X is', 'a vacancy is')}.")
        if model.lattice.has_vacancies:
            sentences.append(f"The target is best described per {'atom' if model.per_atom else 'lattice site'}.")
        if model.n_zero_ends:
            sentences.append(f"It is exactly zero at {counted(model.n_zero_ends, 'pure end')}.")
        if sum(own.standard_error > own.size / 2 for own in self.strongest[:3]) > 1:
            sentences.append(
                "The data do not settle the strongest interactions one by one, but only sums of them, as happens when "
                "the cells share one shape or one composition. Cells of other shapes and compositions would."
            )
        return sentences

    def to_state(self) -> State:
        model, lattice = self.model, self.model.lattice
        return {
            "task": self.task or None,
            "unit": self.unit,
            "lattice": {"cell": lattice.cell, "sites": lattice.sites, "species": lattice.species},
            "per": "atom" if model.per_atom else "site",
            "constant": model.coefficients[0],
            "noise": model.noise,
            "zero_ends": model.n_zero_ends,
            "orbits_offered": len(model.space.orbits),
            "orbits": [asdict(own) for own in self.orbits],
        }


def expansions_of(fitted: FittedModel | None) -> tuple[Expansion, ...]:
    if fitted is None:
        return ()
    from matlens.models.clusters.model import ClusterModel

    parts = ((task, own) for task, own in fitted.parts.items() if isinstance(own, ClusterModel))
    return tuple(Expansion(task, str(fitted.target.variables[task].unit), own, _orbits(own)) for task, own in parts)


def _orbits(model: "ClusterModel") -> list[OrbitFinding]:
    from matlens.features.clusters.naming import orbit_names, sublattice_letters

    space, lattice, found = model.space, model.lattice, []
    letters = sublattice_letters(lattice)
    for (orbit, places), name, edges, table in zip(space, orbit_names(space), space.edges, model.tables, strict=True):
        if (own := model.coefficients[places]).any():
            sites, each = orbit.sites[0], len(lattice.sites) / len(orbit.sites)
            corners = (orbit.offsets[0] + lattice.sites[sites]) @ lattice.cell
            found.append(
                OrbitFinding(
                    name=name,
                    order=orbit.order,
                    edges=edges.tolist(),
                    radius=float(np.linalg.norm(corners - corners.mean(axis=0), axis=1).mean()),
                    sublattices=[letters[site] for site in sites],
                    species=[lattice.species[site] for site in sites],
                    multiplicity=len(orbit.sites),
                    table=table,
                    size=each * float(np.linalg.norm(own)),
                    standard_error=each * float(model.covariance.diagonal()[places].clip(0).sum()) ** 0.5,
                    interaction=each * float(own[0]) if max(table.shape) == 2 else None,
                    reach=float(np.linalg.norm(own)),
                )
            )
    return found


def expansion_picture(expansion: Expansion, name: str) -> "Picture":
    from matlens.features.clusters.orbits import ORDERS
    from matlens.report.figures import COLOURS, GREY, panels, picture, scatter

    orders = sorted({own.order for own in expansion.orbits} - {1})
    figure, axes = panels(len(orders))
    is_signed = all(own.interaction is not None for own in expansion.orbits)
    for ax, order, colour in zip(axes, orders, COLOURS, strict=False):
        own = [orbit for orbit in expansion.orbits if orbit.order == order]
        radii, values = (
            [orbit.radius for orbit in own],
            [orbit.interaction if is_signed else orbit.size for orbit in own],
        )
        ax.axhline(0, color=GREY, linewidth=0.8)
        ax.errorbar(radii, values, [orbit.standard_error for orbit in own], fmt="none", ecolor=colour, linewidth=0.8)
        names = [f"{orbit.name}, edges {', '.join(f'{edge:.2f}' for edge in orbit.edges)} Å" for orbit in own]
        scatter(ax, radii, values, names, color=colour, alpha=1)
        ax.set(title=f"{ORDERS[order].capitalize()}s", xlabel="Radius, Å")
    what = "Interaction" if is_signed else "Size of the interaction"
    axes[0].set_ylabel(f"{what}, {expansion.unit}" if expansion.unit else what)
    caption = "What one cluster of each orbit adds, with its standard error. Each order has a scale of its own."
    return picture(figure, name, caption)
