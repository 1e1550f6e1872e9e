"""SevenNet's convolution with its sums reordered, which is several times faster on a CPU.

The original stores a message of thousands of numbers for every edge, and then adds them up. Here each path's sum
over neighbours is one matrix product per atom. The weights and, up to rounding, the results are the same.
"""

import torch
from e3nn.o3 import wigner_3j
from sevenn.nn.convolution import IrrepsConvolution


class Reordered(torch.nn.Module):
    def __init__(self, original: IrrepsConvolution) -> None:
        super().__init__()
        self.original, product = original, original.convolution
        self.paths = []
        for path in product.instructions:
            degrees = (product.irreps_in1[path.i_in1], product.irreps_in2[path.i_in2], product.irreps_out[path.i_out])
            coupling = path.path_weight * wigner_3j(*(entry.ir.l for entry in degrees))
            self.paths.append((path.i_in1, path.i_in2, coupling.transpose(0, 1).flatten(1).to(original.denominator)))

    def forward(self, data: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        original, product = self.original, self.original.convolution
        features, (centres, neighbours) = data[original.key_x], data[original.key_edge_idx]
        edges, real = _edges_by_centre(centres, len(features))
        sizes = [product.irreps_in1[source].mul for source, _, _ in self.paths]
        weights = original.weight_nn(data[original.key_weight_input][edges]).unsqueeze(2).split(sizes, dim=-1)
        harmonics = (data[original.key_filter][edges] * real[..., None]).split(
            [entry.dim for entry in product.irreps_in2], dim=-1
        )
        blocks = features.split([entry.dim for entry in product.irreps_in1], dim=-1)
        gathered = [  # each of shape (atoms, neighbours, 2l + 1, channels)
            block.unflatten(1, (entry.mul, -1))
            .mT.contiguous()
            .index_select(0, neighbours[edges].flatten())
            .unflatten(0, edges.shape)
            for block, entry in zip(blocks, product.irreps_in1, strict=True)
        ]
        sums = []
        for (source, degree, coupling), weight in zip(self.paths, weights, strict=True):
            weighted = (gathered[source] * weight).flatten(1, 2)
            angular = (harmonics[degree] @ coupling).reshape(*weighted.shape[:2], -1)
            sums.append((angular.mT @ weighted).mT.flatten(1))
        data[original.key_x] = torch.cat(sums, dim=1) / original.denominator
        return data


def reorder(model: torch.nn.Module) -> None:
    for name, layer in list(model.named_children()):
        if isinstance(layer, IrrepsConvolution):
            setattr(model, name, Reordered(layer))


def _edges_by_centre(centres: torch.Tensor, n_atoms: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Each atom's edges, padded to one length, and which of them are real."""
    counts = torch.bincount(centres, minlength=n_atoms)
    slots = torch.arange(int(counts.max()), device=centres.device)
    real = slots < counts[:, None]
    return centres.argsort(stable=True)[((counts.cumsum(0) - counts)[:, None] + slots) * real], real
