"""A fitted formula, and the forms in which it is printed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from matlens.arrays import Floats, State
from matlens.expressions import printing, tree
from matlens.expressions.constants import Constant
from matlens.expressions.expression import Expression, product
from matlens.expressions.links import Link
from matlens.expressions.operators import PRODUCT
from matlens.expressions.parsing import parse
from matlens.expressions.tree import Node, apply, constant
from matlens.expressions.variables import Variable
from matlens.state import from_state, to_state
from matlens.units import Unit

_NONE: Mapping[Any, Any] = MappingProxyType({})


@dataclass(frozen=True, repr=False)
class Formula:
    """``intercept + sum(coefficient * term)``. Evaluating :attr:`expression` gives :meth:`predict`'s numbers.

    Attributes:
        terms: The expressions that are summed.
        coefficients: The number that multiplies each term.
        intercept: The constant of the sum.
        train_rmse: The error on the rows that it was fitted to, weighted as they were.
        standard_errors: Of the coefficients, conditional on the chosen terms: they leave out the search.
        digits: The significant digits that :meth:`text` and :meth:`latex` show. Rounding to them moves no
            training row's prediction by more than a thousandth of the training error, or in a sum of familiar
            quantities by more than a tenth.
        link: What turns the sum into the target, if it was fitted on a logarithmic or bounded scale.
        factor: What multiplies the whole sum, as a switch that fades it out at high temperature does.
        shapes: The fitted numbers inside the terms and the factor: thresholds, widths and powers.

    >>> term = Expression.apply("sqrt", Expression(Variable("d")))
    >>> Formula((term,), (-2.5,), 1.0, Variable("y")).expression
    '1 - 2.5*sqrt(d)'
    """

    terms: tuple[Expression, ...]
    coefficients: tuple[float, ...]
    intercept: float
    target: Variable
    train_rmse: float = 0.0
    standard_errors: tuple[float, ...] = ()
    digits: int = 6
    link: Link = field(default_factory=Link)
    factor: Expression | None = None
    shapes: tuple[Constant, ...] = ()

    @property
    def n_terms(self) -> int:
        return len(self.terms)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The symbols that the formula uses, each with its meaning and unit."""
        return tuple(dict.fromkeys(variable for term in self._parts for variable in term.variables))

    @property
    def _parts(self) -> tuple[Expression, ...]:
        return (*self.terms, self.factor) if self.factor else self.terms

    @property
    def n_operations(self) -> int:
        """The paper's N_op: the terms' operations, and one for each join between terms."""
        return sum(term.n_operations for term in self._parts) + max(len(self._parts) - 1, 0) + bool(self.link)

    @property
    def n_inputs(self) -> int:
        """The paper's N_fk: how many distinct properties or columns the formula needs."""
        return len({variable.source or variable.name for variable in self.variables})

    @property
    def complexity(self) -> int:
        return self.n_operations + self.n_inputs

    @property
    def coefficient_units(self) -> tuple[Unit, ...]:
        return tuple(self._unit / term.unit for term in self.terms)

    @property
    def _unit(self) -> Unit:
        return Unit() if self.link else self.target.unit

    def term_values(self, values: Mapping[str, Any]) -> Floats:
        """Each term's value, shape (rows, terms), for columns keyed by variable name."""
        if not self.terms:
            return np.empty((np.size(values[next(iter(values))]), 0))
        return np.column_stack([term.evaluate(values) for term in self.terms])

    def predict(self, values: Mapping[str, Any]) -> Floats:
        """The formula's value for columns keyed by variable name; NaN outside its domain."""
        with np.errstate(all="ignore"):
            result = self.intercept + self.term_values(values) @ np.array(self.coefficients)
            result = result * self.factor.evaluate(values) if self.factor else result
        result = tree.evaluate(self.link.of(tree.variable("u")), {"u": result})
        return np.where(np.isfinite(result), result, np.nan)

    @property
    def expression(self) -> str:
        """The right-hand side as Python text, with every digit."""
        return " ".join(self._summands("text", printing.EXACT_DIGITS))

    def text(self) -> str:
        """The equation for reading, rounded to :attr:`digits`."""
        return f"{self.target.name} = {' '.join(self._summands('text', self.digits))}"

    def latex(self) -> str:
        """The equation in LaTeX, without dollar signs, rounded to :attr:`digits`."""
        return f"{self.target.typeset} = {' '.join(self._summands('latex', self.digits))}"

    def latex_parts(self) -> list[str]:
        """The equation in LaTeX, in pieces between which a line may break."""
        first, *rest = self._summands("latex", self.digits)
        return [f"{self.target.typeset} = {first}", *("{}" + part for part in rest)]

    def python(self) -> str:
        """The source of a stand-alone function ``predict``, which needs only NumPy."""
        return printing.python_function(self.expression, self.variables, self.target)

    def sympy(self) -> Any:
        """The right-hand side as a SymPy expression over symbols with the variables' names."""
        return printing.to_sympy(self.tree)

    @property
    def tree(self) -> Node:
        """In the expression language, with the intercept and the coefficients as constants."""
        inputs = [variable.name for variable in self.variables]
        pairs = zip(self.coefficients, self.terms, strict=True)
        terms = [apply(tree.PRODUCT, constant(coefficient), parse(str(term), inputs)) for coefficient, term in pairs]
        total = apply(tree.SUM, constant(self.intercept), *terms) if terms else constant(self.intercept)
        return self.link.of(apply(tree.PRODUCT, total, parse(str(self.factor), inputs)) if self.factor else total)

    @property
    def constants(self) -> tuple[Constant, ...]:
        """The intercept as c0, the coefficients as c1, c2, ..., and then the shapes."""
        values, units = (self.intercept, *self.coefficients), (self._unit, *self.coefficient_units)
        errors = (None, *(self.standard_errors or [None] * self.n_terms))
        return (*(Constant(f"c{i}", values[i], errors[i], str(units[i])) for i in range(len(values))), *self.shapes)

    def __repr__(self) -> str:
        return self.text()

    def _repr_latex_(self) -> str:
        return f"${self.latex()}$"

    def _summands(self, style: Literal["text", "latex"], digits: int) -> list[str]:
        parts = [printing.numeral(self.intercept, digits, style == "latex")] if self.intercept or not self.terms else []
        for coefficient, term in zip(self.coefficients, self.terms, strict=True):
            size = product(
                printing.numeral(abs(coefficient), digits, style == "latex"), term.printed(style, PRODUCT), style=style
            )
            sign = "-" if coefficient < 0 else "+"
            parts.append(f"{sign} {size}" if parts else sign.strip("+") + size)
        before, after = self.link.around(style == "latex")
        if self.factor:
            factor = self.factor.printed(style, PRODUCT)
            before += "(" if style == "text" else r"\big("
            after = (product(")", factor, style=style) if style == "text" else rf"\big)\,{factor}") + after
        parts[0] = before + parts[0]
        return [*parts[:-1], parts[-1] + after]

    def to_state(self, given: Mapping[str, Variable] = _NONE, pool: Mapping[Expression, int] = _NONE) -> State:
        """Terms name their variables, which stand once.

        Args:
            given: Variables that are stored elsewhere, by name. :meth:`from_state` must be given them too.
            pool: Likewise terms, with their places in a list.
        """

        places = [pool.get(term) for term in self.terms]
        spelled = self.variables if self.factor or None in places else ()
        return {
            "variables": [to_state(variable) for variable in spelled if given.get(variable.name) != variable],
            "terms": [term.to_state() if at is None else at for term, at in zip(self.terms, places, strict=True)],
            "coefficients": list(self.coefficients),
            "intercept": self.intercept,
            "target": self.target.name if given.get(self.target.name) == self.target else to_state(self.target),
            "train_rmse": self.train_rmse,
            "standard_errors": list(self.standard_errors),
            "digits": self.digits,
            "link": to_state(self.link),
            "factor": self.factor and self.factor.to_state(),
            "shapes": to_state(self.shapes),
        }

    @classmethod
    def from_state(
        cls, state: State, given: Mapping[str, Variable] = _NONE, pool: Sequence[Expression] = ()
    ) -> "Formula":
        variables = {
            **given,
            **{variable.name: variable for variable in from_state(state["variables"], list[Variable])},
        }
        target = state["target"]
        formula = cls(
            terms=tuple(
                pool[term] if type(term) is int and 0 <= term < len(pool) else Expression.from_state(term, variables)
                for term in state["terms"]
            ),
            coefficients=tuple(map(float, state["coefficients"])),
            intercept=float(state["intercept"]),
            target=given[target] if isinstance(target, str) else from_state(target, Variable),
            train_rmse=float(state["train_rmse"]),
            standard_errors=tuple(map(float, state["standard_errors"])),
            link=from_state(state.get("link", {}), Link),
            factor=Expression.from_state(state["factor"], variables) if state.get("factor") else None,
            shapes=from_state(state.get("shapes", ()), tuple[Constant, ...]),
            digits=min(max(int(state["digits"]), 1), printing.EXACT_DIGITS),
        )
        numbers = (formula.intercept, *formula.coefficients)
        if len(formula.coefficients) != formula.n_terms or not all(map(math.isfinite, numbers)):
            raise ValueError("The formula's coefficients are damaged.")
        return formula
