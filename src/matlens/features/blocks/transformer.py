"""Block features as a scikit-learn transformer."""

import logging
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from matlens.errors import InputError
from matlens.features.featuriser import Featuriser
from matlens.features.reading import ReadsMaterials
from matlens.materials.listing import Materials
from matlens.readers.dataset import Records

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class BlockFeatures(TransformerMixin, ReadsMaterials):
    """Moments of the properties of a material's atoms, pairs and clusters.

    The input is a list or single column of formulas, mappings of symbols to amounts, ASE ``Atoms`` or pymatgen
    structures; or a data frame of atomic amounts under the elements' symbols. The output is a data frame whose
    headers give names and units, and whose ``attrs["variables"]`` tells :class:`~matlens.FormulaRegressor` what
    each column is.

    Args:
        properties: The names of the properties to use, shipped or from ``tables``; "mixing_entropy" is one.
            By default, about eight that are known for every element in the data, and all those of ``tables``.
        tables: Your own tables of atom, pair or cluster properties, as files or data frames. A column with
            the name of a shipped property replaces it.
        statistics: Which of "mean", "sd", "skew", "raw2" and "raw3" to take, or "all".
        differences: Which statistics to take of atom properties' differences between neighbours, or "all" or
            "none". By default the mean.
        shells: For structures, how many shells of neighbours to use. By default as many as are clear, up to five.
        environments: For structures, whether to add moments of each atom's local environment.
        sublattices: For structures, whether to describe cations, anions and unlike sites separately too.
        cutoff: The longest bond in Å, or the outer radius of each shell. By default shells are found unaided.
        parent: An ideal lattice to map structures onto: ``Atoms``, a file, or "fcc", "bcc", "hcp", "sc",
            "diamond", "wurtzite", "rocksalt", "fluorite", "perovskite", "rutile" or "spinel".
        site: For formulas, their family, such as "ABX3". For structures, the atom, adsorbate or vacancy whose
            surroundings are described. "auto" finds either where it is plain, as a fit does. Here there are no
            sites by default, since a later row of another family would stop a pipeline.
        quantities: Further columns from the library of named quantities, such as "size_mismatch", "density",
            "max_radius" or "Al".
        descriptors: Further columns of your own, each as "NAME = EXPRESSION" over any of those quantities.
        geometry: For structures, whether to add volume, bond lengths and coordination. By default they are added
            if the structures have no common lattice.

    Attributes:
        features_: The features chosen, with their tables.
        variables_: What each output column is.
        notes_: The properties and shells that were left out, and why.

    >>> features = BlockFeatures().fit_transform(["CoCrFeMnNi"])
    >>> features[["VEC", "mixing_enthalpy [kJ/mol]", "mixing_entropy [J/(K·mol)]"]].round(2).values.tolist()
    [[8.0, -4.16, 13.38]]
    """

    properties: Sequence[str] | str | None = None
    _: KW_ONLY
    tables: Any = None
    statistics: Sequence[str] | str | None = None
    differences: Sequence[str] | str | None = None
    shells: int | None = None
    environments: bool = True
    sublattices: bool = True
    cutoff: Sequence[float] | float | None = None
    parent: Any = None
    site: Any = "none"
    quantities: Sequence[str] | str | None = None
    descriptors: Sequence[str] | str | None = None
    geometry: bool | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the features from the elements and lattices present. The target is not used."""
        return self._fit(self._materials(X, reset=True))

    def _fit(self, materials: Materials) -> Self:
        self.features_ = Featuriser(**self.get_params(deep=False)).fit(Records.of(materials))
        self.variables_, self.notes_ = self.features_.variables, self.features_.notes
        for note in self.notes_:
            logger.warning(note)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """The feature table. A material that cannot be described raises an error that says why."""
        check_is_fitted(self)
        return self._frame(self._materials(X, reset=False), X)

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Fit and transform, reading each formula and finding each structure's neighbours once."""
        materials = self._materials(X, reset=True)
        return self._fit(materials)._frame(materials, X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([variable.header for variable in self.variables_], dtype=object)

    def _frame(self, materials: Materials, X: Any) -> pd.DataFrame:
        table, problems = self.features_.table(Records.of(materials))
        if lines := [f"Row {row + 1} ({materials.names[row]}): {why}" for row, why in problems.items()]:
            raise InputError("\n".join([f"{len(lines)} of {len(materials)} rows have no features.", *lines[:10]]))
        return table.set_axis(X.index) if isinstance(X, pd.Series | pd.DataFrame) else table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []  # the output is a data frame
        return tags
