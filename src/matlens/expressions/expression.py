"""One term of a formula, as a tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from matlens.arrays import Floats
from matlens.expressions import printing
from matlens.expressions.constants import unit_of
from matlens.expressions.law import count_operations
from matlens.expressions.operators import ANY, OVER, TIMES, Operator, operator
from matlens.expressions.tree import Node, evaluate, names
from matlens.expressions.variables import Variable
from matlens.units import Unit

_MAX_DEPTH = 16
_MIXED = Unit.of({"mixed": 1})


@dataclass(frozen=True)
class Expression:
    """A variable, or an operator applied to expressions.

    >>> a, b = Expression(Variable("a")), Expression(Variable("b"))
    >>> term = Expression.apply("/", a, Expression.apply("+", a, b))
    >>> str(term), term.n_operations, float(term.evaluate({"a": 1.0, "b": 3.0}))
    ('a/(a + b)', 2, 0.25)
    """

    head: Variable | Operator
    operands: tuple["Expression", ...] = ()

    @classmethod
    def apply(cls, name: str, *operands: "Expression") -> "Expression":
        head = operator(name)
        if len(operands) != head.arity:
            raise ValueError(f"The operator {name} takes {head.arity} operands, not {len(operands)}.")
        return cls(head, operands)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The distinct variables, in order of appearance."""
        if isinstance(self.head, Variable):
            return (self.head,)
        return tuple(dict.fromkeys(variable for part in self.operands for variable in part.variables))

    @cached_property
    def n_operations(self) -> int:
        """The paper's N_op: one for each operator, and for each moment or difference inside a variable."""
        if isinstance(self.head, Variable):
            return self.head.n_operations
        return 1 + sum(part.n_operations for part in self.operands)

    @cached_property
    def unit(self) -> Unit:
        if isinstance(self.head, Variable):
            return self.head.unit
        first, last = self.operands[0].unit, self.operands[-1].unit
        if self.head is TIMES:
            return first * last
        if self.head is OVER:
            return first / last
        if self.head.arity == 2:
            return first if first == last else _MIXED  # the paper adds raw moments of different orders
        return Unit() if self.head.power is None else first**self.head.power

    def evaluate(self, values: Mapping[str, Any]) -> Floats:
        """The value for arrays keyed by variable name; NaN or infinite outside the domain."""
        if isinstance(self.head, Variable):
            return np.asarray(values[self.head.name], dtype=float)
        with np.errstate(all="ignore"):
            return np.asarray(self.head.function(*(part.evaluate(values) for part in self.operands)))

    def printed(self, style: Literal["text", "latex"], demand: int = ANY) -> str:
        """Python text or LaTeX, in brackets if it binds less tightly than its place demands."""
        if isinstance(self.head, Variable):
            return self.head.name if style == "text" else self.head.typeset
        form = self.head.text if style == "text" else self.head.latex
        parts = [part.printed(style, need) for part, need in zip(self.operands, form.demands, strict=True)]
        body = product(*parts, style=style) if self.head is TIMES else form.template.format(*parts)
        if form.binding >= demand:
            return body
        return f"({body})" if style == "text" else rf"\left({body}\right)"

    def __str__(self) -> str:
        return self.printed("text")

    def latex(self) -> str:
        return self.printed("latex")

    def to_state(self) -> Any:
        """A variable's name, or a list of an operator's name and its operands."""
        if isinstance(self.head, Variable):
            return self.head.name
        return [self.head.name, *(part.to_state() for part in self.operands)]

    @classmethod
    def from_state(cls, state: Any, variables: Mapping[str, Variable], depth: int = 0) -> "Expression":
        if isinstance(state, str) and state in variables:
            return cls(variables[state])
        if isinstance(state, dict) and not depth:
            return Written.of(Variable("term", definition=str(state["form"])).tree, list(variables.values()))
        if not isinstance(state, list) or not state or depth > _MAX_DEPTH:
            raise ValueError("A term of the formula is damaged.")
        return cls.apply(state[0], *(cls.from_state(part, variables, depth + 1) for part in state[1:]))


@dataclass(frozen=True)
class Written(Expression):
    """A term in the expression language, which may hold numbers: a threshold, a power, or the user's own.

    >>> from matlens.expressions.parsing import parse
    >>> term = Written.of(parse("x/(1 + exp(x - 2))"), [Variable("x")])
    >>> str(term), term.n_operations, float(term.evaluate({"x": 2.0}))
    ('x/(1 + exp(x - 2))', 4, 1.0)
    """

    head: Variable

    @classmethod
    def of(cls, tree: Node, variables: Sequence[Variable]) -> "Written":
        """``variables`` must include the tree's."""
        known = {variable.name: variable for variable in variables}
        unit, form = unit_of(tree, {name: known[name].unit for name in names(tree)}), printing.text(tree)
        head = Variable("term", unit, definition=form)
        return cls(head, tuple(Expression(known[name]) for name in names(head.tree)))

    @cached_property
    def tree(self) -> Node:
        return self.head.tree

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(variable for part in self.operands for variable in part.variables)

    @cached_property
    def n_operations(self) -> int:
        return count_operations(self.tree, self.variables)

    def evaluate(self, values: Mapping[str, Any]) -> Floats:
        return evaluate(self.tree, {variable.name: values[variable.name] for variable in self.variables})

    def printed(self, style: Literal["text", "latex"], demand: int = ANY) -> str:
        symbols = {variable.name: variable.typeset for variable in self.variables}
        return printing.operand(self.tree, demand, symbols if style == "latex" else None)

    def to_state(self) -> Any:
        return {"form": self.head.definition}


def product(*factors: str, style: Literal["text", "latex"]) -> str:
    """Two printed factors as one, with ``a*1/b`` written ``a/b``."""
    first, second = factors
    reciprocal = "1/" if style == "text" else r"\frac{1}"
    if first.startswith(reciprocal) and not second.startswith(reciprocal):
        first, second = second, first
    if second.startswith(reciprocal) and (style == "text" or not first.startswith(reciprocal)):
        return second.replace("1", first, 1)
    return (TIMES.text if style == "text" else TIMES.latex).template.format(first, second)
