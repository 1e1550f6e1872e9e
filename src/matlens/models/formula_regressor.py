"""The formula search as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from matlens.arrays import Floats
from matlens.errors import InputError
from matlens.expressions.grammar import Grammar
from matlens.expressions.variables import Variable, variable_of, variables_of
from matlens.features.inputs import Inputs
from matlens.models.formula_model import FormulaModel
from matlens.search.settings import SearchSettings


class FormulaRegressor(RegressorMixin, BaseEstimator):
    """Finds ``y = c0 + c1 f1(X) + ... + cn fn(X)``, with each term from a space of millions of expressions.

    A data frame's headers give the symbols and units, as in ``r [pm]``. The parameters are the main ones of
    :class:`~matlens.search.settings.SearchSettings`; cores and memory come from :class:`matlens.Runtime`.

    Attributes:
        formula_: The formula that predicts.
        formulas_: The best formula of each size.
        runners_up_: The next best formulas of the chosen size.
        front_: The formulas that no other beats in both complexity and training error.

    >>> import pandas as pd
    >>> X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (40, 3)), columns=["a", "b", "c"])
    >>> print(FormulaRegressor(n_terms=1).fit(X, 1 + 2 * X.a / (X.b + X.c)).formula_)
    y = 1 + 2*a/(b + c)
    """

    def __init__(
        self,
        n_terms: int | None = None,
        *,
        max_terms: int = 5,
        method: str = "deep",
        space: str | Grammar = "auto",
        operators: Sequence[str] | None = None,
        max_operations: int | None = None,
        max_inputs: int | None = None,
        strategy: str = "all",
        n_screened: int | None = None,
        fit_intercept: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_terms = n_terms
        self.max_terms = max_terms
        self.method = method
        self.space = space
        self.operators = operators
        self.max_operations = max_operations
        self.max_inputs = max_inputs
        self.strategy = strategy
        self.n_screened = n_screened
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for formulas. Validation inside keeps together equal rows, or those of one of ``groups``."""
        options = self.get_params(deep=False)
        seed = int(check_random_state(options.pop("random_state")).randint(2**31))
        options["operators"] = None if self.operators is None else tuple(self.operators)
        settings = SearchSettings(**options)
        name = getattr(y, "name", None)
        values, target = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        self.variables_ = column_variables(X, values.shape[1])
        inputs = plain_inputs(values, self.variables_, groups)
        self.model_ = FormulaModel(None, seed, settings, variable_of(name) if isinstance(name, str) else None)
        self.model_.fit(inputs, target, checked_weights(sample_weight, len(target)))
        found = self.model_.discovery
        self.formulas_ = self.model_.formulas
        self.formula_, *self.runners_up_ = (tasks[0] for tasks in found.ranked[found.n_terms - 1])
        self.front_ = [tasks[0] for tasks in found.front]
        return self

    def predict(self, X: Any, n_terms: int | None = None, rank: int = 1) -> Floats:
        """The values of the chosen formula, or of another size's or a runner-up; NaN outside its domain."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=float, reset=False)
        rows = np.arange(len(values))
        return self.model_.predict(Inputs(values, self.variables_, None, rows, rows), n_terms, rank)


def column_variables(X: Any, n_columns: int) -> tuple[Variable, ...]:
    """The variables of a data frame's columns; an array's are ``x0``, ``x1``, ..."""
    if hasattr(X, "attrs") and hasattr(X, "columns") and all(isinstance(header, str) for header in X.columns):
        return variables_of(X)
    return tuple(Variable(f"x{i}") for i in range(n_columns))


def plain_inputs(values: Floats, variables: tuple[Variable, ...], groups: Any) -> Inputs:
    """Inputs in which equal rows, or those of one group, count as one composition."""
    check_consistent_length(values, groups)
    labels = (
        np.unique(values, axis=0, return_inverse=True) if groups is None else np.unique(groups, return_inverse=True)
    )
    return Inputs(values, variables, None, labels[1].ravel(), labels[1].ravel())


def checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights: Floats = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, and there are {n_rows} rows.")
    check_non_negative(weights, "sample_weight")
    if not weights.any():
        raise InputError("All sample weights are zero. At least a few rows need a positive one.")
    return weights
