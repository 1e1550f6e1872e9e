"""What the scikit-learn estimators and transformers that read materials share."""

from typing import Any

from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from matlens.arrays import Floats
from matlens.errors import InputError
from matlens.materials.convert import as_materials, holds_amounts
from matlens.materials.listing import Materials


class ReadsMaterials(BaseEstimator):
    """The input is a column of materials, or a data frame of amounts whose headers are element symbols."""

    def _checked(self, X: Any, reset: bool) -> Any:
        """The input as it is. A frame of amounts must keep its width after the fit, as everywhere in scikit-learn."""
        if reset and hasattr(self, "n_features_in_"):
            delattr(self, "n_features_in_")
        if holds_amounts(X):
            validate_data(self, X.to_numpy(), reset=reset, ensure_non_negative=True)
        elif is_numeric_dtype(getattr(X, "dtype", object)):
            raise InputError(
                "Bare numbers, dense or sparse, name no elements. Reshape your data into a data frame whose headers "
                "are element symbols, or give a column of formulas."
            )
        return X

    def _materials(self, X: Any, reset: bool) -> Materials:
        return as_materials(self._checked(X, reset))

    def _fractions(self, X: Any, reset: bool) -> Floats:
        return self._materials(X, reset).fractions()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # a bare matrix does not name its elements
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.positive_only = True
        return tags
