"""Which rows measure one material, where the material is not among the inputs."""

import numpy as np

from matlens.arrays import Ints
from matlens.folds import equal_rows, numbered
from matlens.materials.composition.grouping import alloy_labels
from matlens.readers.columns.log import ReadingLog
from matlens.readers.columns.materials import read_materials, unused_materials
from matlens.readers.columns.roles import Roles
from matlens.readers.dataset import Dataset
from matlens.readers.tables.values import is_blank
from matlens.wording import listed


def material_groups(log: ReadingLog, roles: Roles, data: Dataset) -> tuple[Ints | None, bool]:
    """A label for each measurement's material, or None if all its inputs are needed to tell the materials apart.

    Also whether the table gives most of the materials' compositions, and so leaves nothing to guess.
    """
    table, readable = log.table, np.empty(0, int)
    if schema := unused_materials(table, roles.free):
        headers = list(schema.elements.symbols) if schema.elements else [str(schema.material_column)]
        materials = read_materials(ReadingLog(table), schema)
        readable = np.flatnonzero(materials.sizes)
        # Names that cannot be read, such as grades, still tell their rows apart.
        labels = len(table) + numbered(list(zip(*map(table.cells.__getitem__, headers), strict=True)))
        if len(readable):
            labels[readable] = alloy_labels(materials.take(readable))
        positions = np.searchsorted(table.rows, data.rows)
        labels = labels[positions]
        # A blank names no material, so such rows go by their inputs.
        is_nameless = np.array([all(is_blank(table.cells[h][i]) for h in headers) for i in positions.tolist()], bool)
        own = data.coded_inputs[:, : len(roles.headers("input")) or None]
        labels[is_nameless] = -1 - (equal_rows(own) if own.shape[1] else positions)[is_nameless]
        groups = numbered(labels)
        note = f"Rows of one material are held out together, going by {listed(headers)}, which is not an input."
    elif roles.headers("input") and roles.headers("condition"):
        groups = equal_rows(data.coded_inputs[:, : len(roles.headers("input"))])
        note = "Rows that differ only in their conditions are held out together."
    else:
        return None, False
    if not groups.any():
        return None, False
    log.notes.append(note)
    return np.asarray(groups), 2 * len(readable) > len(table)
