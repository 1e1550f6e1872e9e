"""Relax the volume and positions of every cell, but not its shape, with the SevenNet-l3i5 potential.

Each cell has its own BFGS optimiser. They step together, so that the network sees a batch of cells at a time.
"""

import argparse
from pathlib import Path

import numpy as np
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator
from ase.filters import UnitCellFilter
from ase.optimize import BFGS
from cells import ELEMENTS, Sites, parents, ternaries
from convolution import reorder
from journal import finished, record
from sevenn.atom_graph_data import AtomGraphData
from sevenn.calculator import SevenNetCalculator
from sevenn.train.dataload import unlabeled_atoms_to_graph
from springs import guess
from torch_geometric.data import Batch

MAX_FORCE = 0.03  # eV/Å, before the last step
MAX_STEPS = 500
RESTART_AFTER = 60  # steps: once a bond has broken, the Hessian so far can lead in circles


def load_network(device: str) -> SevenNetCalculator:
    """The potential with the faster convolution, checked against the original on a rattled cell."""
    network = SevenNetCalculator("7net-l3i5", device=device)
    atoms = guess(ELEMENTS * 4)[0]
    atoms.rattle(0.05, seed=0)
    network.calculate(atoms)
    network.model.set_is_batch_data(True)
    network.model.requires_grad_(False)
    reorder(network.model)
    evaluate(network, [atoms])
    for name in ("energy", "forces", "stress"):
        np.testing.assert_allclose(atoms.calc.results[name], network.results[name], atol=2e-4)
    return network


def start(sites: Sites) -> BFGS:
    atoms, hessian = guess(sites)
    optimiser = BFGS(UnitCellFilter(atoms, hydrostatic_strain=True), logfile=None)
    optimiser.H0 = hessian
    return optimiser


def evaluate(network: SevenNetCalculator, cells: list[Atoms]) -> None:
    """Attach the energy, forces and stress to each cell."""
    graphs = [
        AtomGraphData.from_numpy_dict(unlabeled_atoms_to_graph(atoms, network.cutoff, with_shift=False))
        for atoms in cells
    ]
    output = network.model(Batch.from_data_list(graphs).to(network.device))
    energies, forces, stresses = (
        output[key].detach().cpu().double().numpy()
        for key in ("inferred_total_energy", "inferred_force", "inferred_stress")
    )
    for atoms, energy, force, stress in zip(
        cells, energies.ravel(), forces.reshape(-1, 16, 3), stresses.reshape(-1, 6), strict=True
    ):
        voigt = -stress[[0, 1, 2, 4, 5, 3]]
        atoms.calc = SinglePointCalculator(atoms, energy=energy, forces=force, stress=voigt)


def relax(waiting: list[Sites], network: SevenNetCalculator, batch: int, path: Path) -> None:
    running: dict[Sites, BFGS] = {}
    while waiting or running:
        while waiting and len(running) < batch:
            sites = waiting.pop(0)
            running[sites] = start(sites)
        evaluate(network, [optimiser.atoms.atoms for optimiser in running.values()])
        for sites, optimiser in list(running.items()):
            if np.linalg.norm(optimiser.atoms.get_forces(), axis=1).max() < MAX_FORCE:
                save(path, sites, running.pop(sites))
            elif optimiser.nsteps == MAX_STEPS:
                print(f"Not converged, and left for another run: {' '.join(sites)}")
                del running[sites]
            else:
                optimiser.step()
                optimiser.nsteps += 1
                if optimiser.nsteps % RESTART_AFTER == 0:
                    optimiser.initialize()


def save(path: Path, sites: Sites, optimiser: BFGS) -> None:
    """Take one more step without asking the network, and its energy from the optimiser's quadratic model."""
    cell, atoms = optimiser.atoms, optimiser.atoms.atoms
    energy, forces, before = atoms.get_potential_energy(), cell.get_forces(), cell.get_positions()
    optimiser.step()
    energy -= np.vdot(forces, cell.get_positions() - before) / 2
    record(
        path,
        " ".join(sites),
        lattice_constant=(atoms.get_volume() / 2) ** (1 / 3),
        energy=energy / len(atoms),
        steps=optimiser.nsteps,
        scaled_positions=atoms.get_scaled_positions(wrap=False).round(5).tolist(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where results collect")
    parser.add_argument("--device", default="cpu", help="a PyTorch device, such as cuda")
    parser.add_argument("--batch", type=int, default=2, help="cells evaluated together; use more on a GPU")
    parser.add_argument("--limit", type=int, help="stop after this many cells")
    arguments = parser.parse_args()
    path = arguments.folder / "relaxed.jsonl"
    done = finished(path)
    waiting = [sites for sites in [*parents(), *ternaries()] if " ".join(sites) not in done]
    relax(waiting[: arguments.limit], load_network(arguments.device), arguments.batch, path)


if __name__ == "__main__":
    main()
