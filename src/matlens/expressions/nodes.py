"""The expressions below a space's last level, as a table, with their values on the training rows."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from matlens.arrays import Bools, Floats, Ints, kernel
from matlens.errors import InputError
from matlens.expressions.expression import Expression
from matlens.expressions.families import MAX_NODES, Family, pack, unpack
from matlens.expressions.operators import DISTANCE, MINUS, OPERATORS, OVER, PLUS, TIMES, Operator
from matlens.expressions.variables import Variable
from matlens.units import Unit

# Beyond these sizes a product of two nodes, or its square, could overflow.
_SMALLEST, _LARGEST = 1e-70, 1e70
_CONSTANT = 1e-10
# A guarded pole lies at least this many standard deviations of its operand away from every row.
_POLE_MARGIN = 0.5
# A guarded exponent varies by less than this. Beyond it, a step outside the data changes a term a hundredfold.
_EXPONENT_SPREAD = 2.0
_CHUNK_VALUES = 2**18
_PLUS, _MINUS, _TIMES, _OVER, _DISTANCE = (operator.code for operator in (PLUS, MINUS, TIMES, OVER, DISTANCE))
BYTES_PER_NODE = 400

# Whether an expression is zero for valid inputs: never, perhaps, or surely, as a spread is for a pure element.
_NEVER, _PERHAPS, _SURELY = range(3)

_FIELDS = np.dtype(
    [
        ("key", np.int64),
        ("level", np.int8),
        ("n_operations", np.int16),
        ("unit", np.int32),
        ("vanishes", np.int8),
        ("low", np.float64),
        ("high", np.float64),
        ("nearest_zero", np.float64),
        ("spread", np.float64),
        ("marks", np.float64, 2),
        ("reciprocal_marks", np.float64, 2),
    ]
)


class Nodes:
    """Expressions that are finite, vary, and differ from each other on the training rows.

    The first nodes are the usable variables. Values are kept while they fit in ``memory`` bytes and are
    recomputed from their operands after that.

    Args:
        variables: The primary features.
        values: Their values, shape (variables, rows).
        units: The unit by which each variable may be added to others.
        guarded: Whether to refuse operands that have an operator's pole in or near their range, and wild exponents.
    """

    def __init__(
        self, variables: Sequence[Variable], values: Floats, units: Sequence[Unit], guarded: bool, memory: int
    ) -> None:
        self.guarded = guarded
        self.memory = memory
        self._expressions: dict[int, Expression] = {}
        self._unit_numbers: dict[Unit, int] = {}
        self._marker = np.random.default_rng(0).uniform(1, 2, (2, values.shape[1]))
        table = self._described(np.ascontiguousarray(values, dtype=float))
        table["key"] = np.arange(len(variables))
        table["n_operations"] = [variable.n_operations for variable in variables]
        table["unit"] = [self._unit_number(unit) for unit in units]
        declared = [(_SURELY if v.from_blocks else _PERHAPS) if v.may_vanish else _NEVER for v in variables]
        table["vanishes"] = np.maximum(declared, (table["low"] <= 0) & (table["high"] >= 0))
        self.table = table[:0]
        self.table = self._novel(table)
        self.variables = tuple(variables[i] for i in self.table["key"])
        self._leaves = tuple(map(Expression, self.variables))
        self.values = np.ascontiguousarray(values[self.table["key"]], dtype=float)
        self.table["key"] = pack(0, np.arange(len(self.table)))

    def __len__(self) -> int:
        return len(self.table)

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[1])

    def add(self, families: Sequence[Family], level: int) -> Ints:
        """Make nodes of the families' usable candidates, keeping the simplest of equal ones; their numbers."""
        n_candidates = sum(map(len, families))
        if len(self) + n_candidates > min(MAX_NODES, self.memory // BYTES_PER_NODE):
            raise InputError(
                f"Level {level} of the space has {n_candidates:,} expressions, which need "
                f"{n_candidates * BYTES_PER_NODE / 1e9:,.1f} GB, and the next level about "
                f"{n_candidates**2:.0e}. Lower the depth or the operations per term, use fewer features or "
                "operators, or allow more memory."
            )
        size = max(1, _CHUNK_VALUES // self.n_rows)
        parts = [self._entries(keys, level) for family in families for keys in family.chunks(size)]
        first = len(self)
        self.table = np.concatenate([self.table, self._novel(np.concatenate([self.table[:0], *parts]))])
        if len(self.values) == first and 8 * self.n_rows * len(self) <= self.memory:
            values = np.empty((len(self), self.n_rows))
            values[:first] = self.values
            for start in range(first, len(self), size):
                values[start : start + size] = self.evaluate(self.table["key"][start : start + size])
            self.values = values
        return np.arange(first, len(self))

    def take(self, rows: Ints) -> "Nodes":
        """The same nodes on some of the rows."""
        taken = copy(self)
        taken.values = np.take(self.values, rows, axis=1)
        return taken

    def at(self, values: Floats) -> "Nodes":
        """The same nodes at other values of their variables, shape (variables, rows)."""
        moved = copy(self)
        moved.values = np.ascontiguousarray(values)
        moved.values = moved.columns(np.arange(len(self.values)))
        return moved

    def columns(self, nodes: Ints) -> Floats:
        """The values of nodes, shape (nodes, rows)."""
        kept = nodes < len(self.values)
        if kept.all():
            return self.values[nodes]
        result = np.empty((len(nodes), self.n_rows))
        result[kept] = self.values[nodes[kept]]
        result[~kept] = self.evaluate(self.table["key"][nodes[~kept]])
        return result

    def evaluate(self, keys: Ints) -> Floats:
        """The values of candidates, shape (candidates, rows)."""
        result, pending = np.empty((len(keys), self.n_rows)), np.zeros(len(keys), dtype=bool)
        codes, left, right = unpack(keys)
        if not _combine(self.values, codes, left, right, result, pending):
            return result
        with np.errstate(all="ignore"):
            for code in np.unique(codes[pending]):
                these = np.flatnonzero(pending & (codes == code))
                if code > _DISTANCE:
                    values = OPERATORS[code - 1].function(self.columns(left[these]))
                    if len(these) == len(keys):
                        return np.asarray(values)
                    result[these] = values
                    continue
                operands, places = self.columns(np.r_[left[these], right[these]]), np.arange(len(these))
                values = np.empty((len(these), self.n_rows))
                _combine(operands, codes[these], places, places + len(these), values, pending[these])
                result[these] = values
        return result

    def n_operations(self, keys: Ints) -> Ints:
        codes, left, right = unpack(keys)
        counts = self.table["n_operations"]
        return np.asarray(counts[left] + (codes > 0) + _is_binary(codes) * counts[right])

    def expression(self, key: int) -> Expression:
        """One object for each key, so that all formulas with a term share what is worked out about it."""
        if (made := self._expressions.get(key := int(key))) is None:
            code, left, right = unpack(key)
            if code:
                operator = OPERATORS[code - 1]
                made = Expression(operator, tuple(map(self._node_expression, (left, right)[: operator.arity])))
            else:
                made = self._node_expression(left)
            self._expressions[key] = made
        return made

    def _node_expression(self, node: int) -> Expression:
        leaf = node < len(self.variables)
        return self._leaves[node] if leaf else self.expression(self.table["key"][node])

    def sources(self, keys: Ints) -> Bools:
        """Which distinct inputs each candidate uses, shape (candidates, inputs)."""
        names = [variable.source or variable.name for variable in self.variables]
        distinct, numbers = np.unique(names, return_inverse=True)
        used = np.zeros((len(keys), len(distinct)), dtype=bool)
        owners = np.arange(len(keys))
        while len(keys):
            codes, left, right = unpack(keys)
            binary = _is_binary(codes)
            nodes, owners = np.concatenate([left, right[binary]]), np.concatenate([owners, owners[binary]])
            leaf = nodes < len(self.variables)
            used[owners[leaf], numbers[nodes[leaf]]] = True
            keys, owners = self.table["key"][nodes[~leaf]], owners[~leaf]
        return used

    def operands_for(self, operator: Operator, nodes: Ints) -> Ints:
        """The nodes that may be the operator's last operand."""
        entries = self.table[nodes]
        usable = np.ones(len(nodes), dtype=bool)
        if operator.pole == 0:
            usable &= entries["nearest_zero"] > _SMALLEST
        if operator.pole is not None and self.guarded:
            gap = np.maximum(entries["low"] - operator.pole, operator.pole - entries["high"])
            vanishes = np.maximum(entries["vanishes"], operator.pole != 0)
            usable &= gap > np.choose(vanishes, [0, _POLE_MARGIN, np.inf]) * entries["spread"]
        if operator.name in ("exp", "exp-") and self.guarded:
            usable &= entries["spread"] < _EXPONENT_SPREAD
        return nodes[usable]

    def signatures(self, nodes: Ints, reciprocal: bool = False) -> Any:
        """Labels that are equal for nodes, or reciprocals of nodes, whose values are equal up to sign."""
        marks = self.table["reciprocal_marks" if reciprocal else "marks"][nodes]
        rounded = _rounded(marks * np.sign(marks[:, :1]))
        return rounded[:, 0] * 1_000_003 + rounded[:, 1]

    def _unit_number(self, unit: Unit) -> int:
        return self._unit_numbers.setdefault(unit, len(self._unit_numbers))

    def _described(self, values: Floats) -> Any:
        table = np.zeros(len(values), dtype=_FIELDS)
        summary = np.empty((len(values), 8))
        _summarise(values, self._marker, summary)
        for column, name in enumerate(("low", "high", "nearest_zero", "spread")):
            table[name] = summary[:, column]
        table["marks"], table["reciprocal_marks"] = summary[:, 4:6], summary[:, 6:]
        return table

    def _entries(self, keys: Ints, level: int) -> Any:
        table = self._described(self.evaluate(keys))
        table["key"], table["level"], table["n_operations"] = keys, level, self.n_operations(keys)
        codes, left, right = unpack(keys)
        for code in np.unique(codes):
            these = codes == code
            operator, first, second = OPERATORS[code - 1], self.table[left[these]], self.table[right[these]]
            table["unit"][these] = self._result_units(operator, first["unit"], second["unit"])
            table["vanishes"][these] = _vanishes(operator, first, second)
        return table

    def _result_units(self, operator: Operator, first: Ints, second: Ints) -> Ints:
        if operator in (PLUS, MINUS, DISTANCE):
            return first
        units = list(self._unit_numbers)
        pairs, places = np.unique(first.astype(np.int64) * len(units) + second, return_inverse=True)
        results = []
        for pair in pairs:
            a, b = units[pair // len(units)], units[pair % len(units)]
            if operator.arity == 2:
                results.append(a * b if operator is TIMES else a / b)
            else:
                results.append(Unit() if operator.power is None else a**operator.power)
        return np.array([self._unit_number(unit) for unit in results])[places]

    def _novel(self, entries: Any) -> Any:
        """The usable entries, less those that equal a node or a simpler entry in value and unit."""
        size = np.maximum(-entries["low"], entries["high"])
        with np.errstate(invalid="ignore"):
            varies = entries["high"] - entries["low"] > _CONSTANT * size
        entries = entries[np.isfinite(entries["marks"][:, 0]) & (size > _SMALLEST) & (size < _LARGEST) & varies]
        order = np.lexsort((entries["key"], entries["n_operations"]))
        both = np.concatenate([self.table, entries[order]])
        labels = np.column_stack([_rounded(both["marks"]), both["unit"]])
        firsts = np.unique(labels, axis=0, return_index=True)[1]
        return entries[np.sort(order[firsts[firsts >= len(self)] - len(self)])]


def _is_binary(codes: Ints) -> Bools:
    return (codes > 0) & (codes <= _DISTANCE)


def _rounded(marks: Floats) -> Ints:
    """The numbers' leading 36 bits of mantissa, as integers."""
    return (np.ascontiguousarray(marks).view(np.int64) + 2**15) >> 16


def _vanishes(operator: Operator, first: Any, second: Any) -> Any:
    """Whether the result is never, perhaps or surely zero for some inputs that are as valid as the training rows."""
    if operator in (PLUS, MINUS, DISTANCE):
        other = second["low"] >= 0, second["high"] <= 0
        if operator is not PLUS:
            other = other[::-1]
        reinforce = ((first["low"] >= 0) & other[0]) | ((first["high"] <= 0) & other[1])
        return np.maximum(~reinforce, np.minimum(first["vanishes"], second["vanishes"]))
    if operator is TIMES:
        return np.maximum(first["vanishes"], second["vanishes"])
    if operator is OVER or (operator.power or 0) > 0:
        return first["vanishes"]
    return operator.name in ("log", "sin", "cos")


@kernel
def _combine(values: Floats, codes: Ints, left: Ints, right: Ints, result: Floats, pending: Bools) -> int:
    """Fill in the stored nodes and the binary operations on them; mark and count the other candidates."""
    n_pending = 0
    for c in range(len(codes)):
        code = codes[c]
        if code > _DISTANCE or max(left[c], right[c]) >= len(values):
            pending[c] = True
            n_pending += 1
            continue
        u, v, out = values[left[c]], values[right[c]], result[c]
        if code == _OVER:
            for i in range(len(out)):
                out[i] = u[i] / v[i]
        elif code == _TIMES:
            for i in range(len(out)):
                out[i] = u[i] * v[i]
        else:
            sign = 0.0 if code == 0 else 1.0 if code == _PLUS else -1.0
            for i in range(len(out)):
                total = u[i] + sign * v[i]
                total = total if abs(total) > _CONSTANT * abs(u[i]) else 0.0  # a + b - c where c is their sum
                out[i] = abs(total) if code == _DISTANCE else total
    return n_pending


@kernel
def _summarise(values: Floats, marker: Floats, summary: Floats) -> None:
    """Each column's range, smallest size and spread, and two weighted sums each of it and its reciprocal."""
    n_rows = values.shape[1]
    for j in range(len(values)):
        x = values[j]
        low, high, nearest = x[0], x[0], abs(x[0])
        for i in range(n_rows):
            low = x[i] if x[i] < low else low
            high = x[i] if x[i] > high else high
            nearest = abs(x[i]) if abs(x[i]) < nearest else nearest
        total = squares = a = b = c = d = 0.0
        for i in range(n_rows):
            shifted, reciprocal = x[i] - low, 1 / x[i]
            total += shifted
            squares += shifted * shifted
            a += x[i] * marker[0, i]
            b += x[i] * marker[1, i]
            c += reciprocal * marker[0, i]
            d += reciprocal * marker[1, i]
        spread = np.sqrt(abs(squares / n_rows - (total / n_rows) ** 2))
        for place, value in enumerate((low, high, nearest, spread, a, b, c, d)):
            summary[j, place] = value
