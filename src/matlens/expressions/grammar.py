"""The rules that generate a space: the paper's tiers, and SISSO's levels of depth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.errors import InputError, unknown
from matlens.expressions.families import Crossing, Family, Listing, pack, unpack
from matlens.expressions.nodes import Nodes
from matlens.expressions.operators import DISTANCE, MINUS, OVER, PLUS, TIMES, Operator, operator, operators
from matlens.expressions.space import Space
from matlens.expressions.variables import Variable
from matlens.units import Unit

TIERS = ("T0", "T1A", "T1", "T2r", "T2")
TIER_OPERATORS = (
    *("+", "|-|", "*", "^-1", "^2", "^-2", "^3", "^-3", "sqrt", "^-1/2", "cbrt", "^-1/3"),
    *("exp", "exp-", "log", "1/log"),
)
DEPTH_OPERATORS = ("+", "-", "*", "/", "exp", "log", "sqrt", "^2", "^-1")
MAX_DEPTH = 4

_UNLIMITED = 2**14
_TRANSCENDENTAL = ("exp", "exp-", "log", "1/log")
# An operator is never applied directly to the result of these.
_NEVER_ON = dict.fromkeys(_TRANSCENDENTAL, _TRANSCENDENTAL) | {
    "^2": ("sqrt",),
    "sqrt": ("^2",),
    "^3": ("cbrt",),
    "cbrt": ("^3",),
}


class Grammar(Protocol):
    def build(self, variables: Sequence[Variable], values: Floats, guarded: bool, memory: int) -> Space:
        """The space over variables with values of shape (variables, rows); see :class:`Nodes` for the rest."""


@dataclass(frozen=True)
class Tiers:
    """The spaces of Hoock, Rigamonti and Draxl, section 4.

    T0 is the variables. T1 adds unary operators on them, and on sums and absolute differences of like ones.
    T1A is T1 without higher moments. T2r adds products of a member of T0 with the rest of T1, and T2 products
    of any two members of T1. A category's indicator stands alone or multiplies a member of T1.

    Attributes:
        max_operations: The most operations in one term, counted as N_op.
        strict_units: If false, raw moments of different orders may be added, as in the paper.
    """

    tier: str = "T2r"
    operators: tuple[str, ...] = TIER_OPERATORS
    max_operations: int | None = None
    strict_units: bool = True

    def __post_init__(self) -> None:
        if self.tier not in TIERS:
            raise unknown("tier", self.tier, TIERS)
        if OVER in operators(self.operators):
            raise InputError("The tiers divide by multiplying with a power: name '*' and '^-1' in place of '/'.")

    def __str__(self) -> str:
        return f"tier {self.tier}"

    def build(self, variables: Sequence[Variable], values: Floats, guarded: bool, memory: int) -> Space:
        limit = _UNLIMITED if self.max_operations is None else self.max_operations
        moments = ("raw", "central") if self.tier == "T1A" else ()
        kept = [i for i, v in enumerate(variables) if v.statistic not in moments and v.n_operations <= limit]
        variables = [variables[i] for i in kept]
        nodes = Nodes(variables, values[kept], self._units(variables), guarded, memory)
        chosen = operators(self.operators)
        t0 = t1 = np.arange(len(nodes))
        numeric, indicators = _numeric(nodes, t0), np.setdiff1d(t0, _numeric(nodes, t0))
        if self.tier != "T0":
            adding = [entry for entry in chosen if entry in (PLUS, MINUS, DISTANCE)]
            sums = nodes.add([_crossing(nodes, [entry], numeric, None, limit - 1) for entry in adding], 1)
            t1 = np.concatenate([t0, nodes.add([_unary(nodes, chosen, np.r_[numeric, sums], limit)], 2)])
        families: list[Family] = [Listing(pack(0, t1))]
        if self.tier == "T2" and TIMES in chosen:
            families.append(products(nodes, t1, None, limit))
        if self.tier == "T2r" and TIMES in chosen:
            families += [
                products(nodes, t0, t1[len(t0) :], limit),
                products(nodes, indicators, numeric, limit),
            ]
        return Space(nodes, tuple(family for family in families if len(family)))

    def _units(self, variables: Sequence[Variable]) -> list[Unit]:
        """What decides whether two variables may be added: unit, kind, and whether they are raw moments."""
        plain = {variable.source: variable.unit for variable in variables if variable.statistic == "mean"}
        units = []
        for variable in variables:
            raw = variable.statistic == "raw"
            unit = plain.get(variable.source, variable.unit) if raw and not self.strict_units else variable.unit
            units.append(unit * _kind(variable) * Unit.of({"raw moment": int(raw)}))
        return units


@dataclass(frozen=True)
class Depth:
    """SISSO's space. Each level applies the operators to what the level before made, alone or with older nodes.

    Attributes:
        operators: Their names for all levels, or one tuple of names for each level.
        max_operations: The most operations in one term, SISSO's ``fcomplexity``.
    """

    depth: int = 2
    operators: tuple[str, ...] | tuple[tuple[str, ...], ...] = DEPTH_OPERATORS
    max_operations: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.depth <= MAX_DEPTH:
            raise InputError(f"The depth must be between 0 and {MAX_DEPTH}, not {self.depth}.")
        self.levels()

    def __str__(self) -> str:
        return f"depth {self.depth}"

    def levels(self) -> list[tuple[Operator, ...]]:
        """The operators of each level."""
        lists = [entry for entry in self.operators if not isinstance(entry, str)]
        if not lists:
            return [operators(map(str, self.operators))] * self.depth
        if len(lists) < self.depth:
            raise InputError(f"Depth {self.depth} needs operators for each level; {len(lists)} lists were given.")
        return [operators(names) for names in lists[: self.depth]]

    def build(self, variables: Sequence[Variable], values: Floats, guarded: bool, memory: int) -> Space:
        limit = _UNLIMITED if self.max_operations is None else self.max_operations
        kept = [i for i, variable in enumerate(variables) if variable.n_operations <= limit]
        variables = [variables[i] for i in kept]
        nodes = Nodes(variables, values[kept], [v.unit * _kind(v) for v in variables], guarded, memory)
        families: list[Family] = []
        for level, chosen in enumerate(self.levels(), start=1):
            if level > 1:
                nodes.add(families, level - 1)
            families = _Level(nodes, chosen, level, limit, last=level == self.depth).families()
        families.insert(0, Listing(pack(0, np.arange(len(nodes)))))
        return Space(nodes, tuple(family for family in families if len(family)))


def products(nodes: Nodes, left: Ints, right: Ints | None, limit: int = _UNLIMITED) -> Crossing:
    """Products of a left and a right node or, with no right ones, of two different left nodes."""
    return _crossing(nodes, [TIMES], left, right, limit)


@dataclass(frozen=True)
class _Level:
    """The candidates of one level of a :class:`Depth` grammar.

    The last level only enters linear models, so there it leaves out what repeats another candidate up to sign:
    ``b - a`` beside ``a - b``, and a quotient that is also a product with an equally simple node. What would be
    lost that way, a node's product with its own negative or quotient by its own reciprocal, is listed.
    """

    nodes: Nodes
    operators: tuple[Operator, ...]
    level: int
    limit: int
    last: bool

    def families(self) -> list[Family]:
        everything = np.arange(len(self.nodes))
        numeric = _numeric(self.nodes, everything)
        factors, twins = self._unsigned(everything) if self.last else (everything, everything[:0])
        families: list[Family] = [_unary(self.nodes, self.operators, self._new(numeric), self.limit)]
        if TIMES in self.operators:
            families += [*self._symmetric([TIMES], factors), self._listed(pack(TIMES.code, *twins.reshape(2, -1)))]
        if OVER in self.operators:
            families += self._quotients(_numeric(self.nodes, factors))
        if sums := [entry for entry in self.operators if entry in (PLUS, MINUS)]:
            families += self._symmetric(sums, numeric)
        if MINUS in self.operators and not self.last:
            families += [_Mirrored(**vars(family)) for family in self._symmetric([MINUS], numeric)]
        if DISTANCE in self.operators:
            families += self._symmetric([DISTANCE], numeric)
        return families

    def _new(self, nodes: Ints) -> Ints:
        return nodes.compress(self.nodes.table["level"][nodes] == self.level - 1)

    def _listed(self, keys: Ints) -> Listing:
        return Listing(keys[self.nodes.n_operations(keys) <= self.limit])

    def _symmetric(self, chosen: Sequence[Operator], nodes: Ints) -> list[Crossing]:
        new = self._new(nodes)
        sides = [(np.setdiff1d(nodes, new), new), (new, None)]
        return [_crossing(self.nodes, chosen, left, right, self.limit) for left, right in sides]

    def _quotients(self, nodes: Ints) -> list[Family]:
        new = self._new(nodes)
        below = self.nodes.operands_for(OVER, nodes)
        families: list[Family] = []
        if self.last and TIMES in self.operators:
            below, repeated, partners = self._without_reciprocals(below, new)
            families.append(self._listed(pack(OVER.code, partners, repeated)))
        sides = [(np.setdiff1d(nodes, new), self._new(below)), (new, below)]
        return families + [_crossing(self.nodes, [OVER], left, right, self.limit) for left, right in sides]

    def _unsigned(self, nodes: Ints) -> tuple[Ints, Ints]:
        """The nodes less those whose negative is as simple and as new; and the latter pairs, shape (2, pairs)."""
        ordered = nodes[np.argsort(self.nodes.table["n_operations"][nodes], kind="stable")]
        labels = self.nodes.signatures(ordered) + self.nodes.table["level"][ordered]
        _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
        kept = ordered[firsts][places]
        return np.unique(kept), np.stack([kept, ordered])[:, kept != ordered]

    def _without_reciprocals(self, below: Ints, new: Ints) -> tuple[Ints, Ints, Ints]:
        """Denominators to keep; those whose reciprocal is a new node as simple as they; and those nodes."""
        _, i, j = np.intersect1d(
            self.nodes.signatures(below, reciprocal=True), self.nodes.signatures(new), return_indices=True
        )
        counts = self.nodes.table["n_operations"]
        simple = counts[new[j]] <= counts[below[i]]
        return np.delete(below, i[simple]), below[i[simple]], new[j[simple]]


def _kind(variable: Variable) -> Unit:
    return Unit.of({f"kind {variable.kind}": int(bool(variable.kind))})


def _numeric(nodes: Nodes, among: Ints) -> Ints:
    indicators = [i for i, variable in enumerate(nodes.variables) if variable.statistic == "indicator"]
    return among[~np.isin(among, indicators)]


def _unary(nodes: Nodes, chosen: Sequence[Operator], operands: Ints, limit: int) -> Listing:
    operands = operands[nodes.table["n_operations"][operands] < limit]
    inner = unpack(nodes.table["key"][operands])[0]
    keys: list[Ints] = [np.empty(0, dtype=np.int64)]
    for entry in chosen:
        if entry.arity == 1:
            barred = [operator(name).code for name in _NEVER_ON.get(entry.name, ())]
            keys.append(pack(entry.code, nodes.operands_for(entry, operands[~np.isin(inner, barred)])))
    return Listing(np.concatenate(keys))


def _crossing(nodes: Nodes, chosen: Sequence[Operator], left: Ints, right: Ints | None, limit: int) -> Crossing:
    """Pairs within the limit on operations, and of one unit unless they are multiplied or divided.

    Both sides are sorted by unit and then by operations, which makes each left node's partners one range.
    """
    classes = nodes.table["unit"].astype(np.int64) * (chosen[0] not in (TIMES, OVER)) * 4 * _UNLIMITED
    counts = nodes.table["n_operations"]
    ranks = classes + counts
    left = left[np.argsort(ranks[left], kind="stable")]
    others = left if right is None else right[np.argsort(ranks[right], kind="stable")]
    start = np.arange(1, len(left) + 1) if right is None else np.searchsorted(ranks[others], classes[left])
    stop = np.searchsorted(ranks[others], classes[left] + min(limit, _UNLIMITED) - counts[left])
    used = stop > start
    return Crossing(tuple(chosen), left[used], others, start[used], stop[used])


class _Mirrored(Crossing):
    """``right[j] op left[i]``, for a level that becomes nodes and is never screened.

    The keys are made on demand, so that a level that is too large is refused before it takes any memory.
    """

    def chunks(self, size: int) -> Iterator[Ints]:
        return (pack(codes, right, left) for codes, left, right in map(unpack, super().chunks(size)))
