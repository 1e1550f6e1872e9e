from itertools import combinations, permutations

import numpy as np
import pytest

from matlens.errors import InputError
from matlens.expressions.expression import Expression
from matlens.expressions.families import Crossing
from matlens.expressions.grammar import Depth, Tiers, products
from matlens.expressions.nodes import Nodes
from matlens.expressions.operators import operator
from matlens.expressions.variables import Variable, variable_of
from matlens.units import Unit

MEMORY = 2**28


def built(grammar, variables, guarded=False, memory=MEMORY, values=None):
    variables = [variable_of(v) if isinstance(v, str) else v for v in variables]
    values = np.random.default_rng(0).uniform(1.2, 3, (len(variables), 12)) if values is None else np.array(values)
    return grammar.build(variables, values, guarded, memory), {
        v.name: x for v, x in zip(variables, values, strict=True)
    }


def keys_of(space):
    return np.concatenate([chunk for family in space.families for chunk in family.chunks(97)])


def terms_of(space):
    return [space.nodes.expression(key) for key in keys_of(space)]


def shapes(columns):
    """What a linear model can tell apart: columns up to a factor and an offset."""
    columns = columns[np.isfinite(columns).all(axis=1)]
    columns = columns[np.ptp(columns, axis=1) > 1e-9 * np.abs(columns).max(axis=1)]
    centred = columns - columns.mean(axis=1, keepdims=True)
    return np.unique(np.abs(centred @ np.sin(np.arange(12)) / np.linalg.norm(centred, axis=1)))


def brute_force(variables, names, depth, limit):
    counts = {Expression(variable): 0 for variable in variables}
    for _ in range(depth):
        operands = list(counts.items())
        for head in map(operator, names):
            pick = combinations if head.name in ("+", "*", "|-|") else permutations
            for chosen in pick([pair for pair in operands if pair[1] < limit], head.arity):
                if (count := 1 + chosen[0][1] + chosen[-1][1] * (head.arity - 1)) > limit:
                    continue
                first, last = chosen[0][0], chosen[-1][0]
                unlike = head.name in ("+", "-", "|-|") and first.unit != last.unit
                nested = head.name in ("exp", "log") and first.head in (operator("exp"), operator("log"))
                if not unlike and not nested:
                    counts[Expression(head, (first, last)[: head.arity])] = count
    return list(counts)


@pytest.mark.parametrize(
    ("headers", "names", "depth", "limit"),
    [
        (["a", "b", "c"], ("+", "-", "*", "/", "exp", "log", "^-1"), 2, 3),
        (["a [m]", "b [m]", "c [s]"], ("+", "-", "*", "/", "|-|", "^2"), 2, 3),
        (["a", "b", "c"], ("-", "/", "sqrt"), 2, 2),
        (["a", "b", "c", "d"], ("+", "/"), 3, 3),
    ],
)
def test_depth_covers_what_brute_force_does(headers, names, depth, limit):
    space, values = built(Depth(depth, names, limit), headers)
    expected = brute_force(space.nodes.variables, names, depth, limit)
    ours = shapes(space.nodes.evaluate(keys_of(space)))
    theirs = shapes(np.array([term.evaluate(values) for term in expected]))
    for some, others in ((ours, theirs), (theirs, ours)):
        places = np.clip(np.searchsorted(others, some), 1, len(others) - 1)
        assert np.minimum(abs(some - others[places]), abs(some - others[places - 1])).max() < 1e-9
    assert len(keys_of(space)) == len(space)


@pytest.mark.parametrize("grammar", [Depth(2, ("+", "|-|", "/", "exp", "cbrt")), Tiers("T2r")])
def test_keys_names_and_values_agree_whether_or_not_nodes_are_stored(grammar):
    values = np.random.default_rng(1).uniform(1.2, 3, (3, 400))
    (space, columns), (lean, _) = (built(grammar, "abc", memory=m, values=values) for m in (MEMORY, 60_000))
    assert len(lean.nodes.values) < len(space.nodes.values)
    keys = keys_of(space)[::7]
    expected = [space.nodes.expression(key).evaluate(columns) for key in keys]
    np.testing.assert_allclose(space.nodes.evaluate(keys), expected, rtol=1e-13)
    np.testing.assert_allclose(lean.nodes.evaluate(keys), expected, rtol=1e-13)
    assert space.nodes.n_operations(keys).tolist() == [space.nodes.expression(key).n_operations for key in keys]
    assert space.nodes.sources(keys).sum(axis=1).tolist() == [len(space.nodes.expression(k).variables) for k in keys]


def test_unlike_units_are_never_added():
    space, _ = built(Depth(2), ["f [Hz]", "d [m]", "v [m/s]", "w [m/s]"])
    sums = [term for term in terms_of(space) if term.head in (operator("+"), operator("-"))]
    assert sums
    assert all(term.operands[0].unit == term.operands[1].unit for term in sums)


@pytest.mark.parametrize(
    ("n0", "n1", "restricted", "full"), [(45, 5257, 239_797, 13_820_653), (65, 8736, 572_351, 38_163_216)]
)
def test_the_counting_rules_of_the_papers_table_3(n0, n1, restricted, full):
    variables = [Variable(f"x{i}") for i in range(n1)]
    nodes = Nodes(variables, np.random.default_rng(0).uniform(1, 2, (n1, 4)), [Unit()] * n1, False, MEMORY)
    t1 = np.arange(n1)
    assert n1 + len(products(nodes, t1[:n0], t1[n0:])) == restricted
    assert n1 + len(products(nodes, t1, None)) == full


def test_tiers_follow_those_rules():
    headers = ["a [m]", "b [m]", "c [m]", "e [eV]"]
    sizes = {tier: len(built(Tiers(tier), headers)[0]) for tier in ("T0", "T1", "T2r", "T2")}
    n0, n1 = 4, 4 + 13 * (4 + 2 * len(list(combinations("abc", 2))))
    assert sizes == {"T0": n0, "T1": n1, "T2r": n1 + n0 * (n1 - n0), "T2": n1 + n1 * (n1 - 1) // 2}


def test_moments_kinds_and_the_papers_loose_units():
    length = Unit.parse("Å")
    variables = [
        Variable("m", length, source="r", statistic="mean"),
        Variable("c2", length, source="r", statistic="central", n_operations=1),
        Variable("r2", length**2, source="r", statistic="raw", n_operations=1),
        Variable("r3", length**3, source="r", statistic="raw", n_operations=1),
        Variable("Z", kind="number", statistic="mean"),
        Variable("P", kind="period", statistic="mean"),
    ]

    def sums(**options):
        space, _ = built(Tiers(operators=("+", "exp"), **options), variables)
        return {str(term) for term in terms_of(space) if "+" in str(term)}

    assert sums(tier="T1") == {"exp(m + c2)"}
    assert sums(tier="T1", strict_units=False) == {"exp(m + c2)", "exp(r2 + r3)"}
    assert sums(tier="T1A") == set()


@pytest.mark.parametrize("grammar", [Tiers(), Depth(1)])
def test_an_indicator_stands_alone_or_multiplies(grammar):
    flag = Variable("cast", statistic="indicator")
    values = [np.arange(12) % 2, np.linspace(1, 2, 12), np.linspace(1, 2, 12) ** 3 % 1 + 1]
    uses = [term for term in terms_of(built(grammar, [flag, "a", "b"], values=values)[0]) if flag in term.variables]
    assert {"cast", "cast*a"} <= set(map(str, uses))
    assert all(term.head == flag or (term.head is operator("*") and Expression(flag) in term.operands) for term in uses)


def test_the_guard_refuses_poles_in_or_near_the_data():
    a = np.linspace(1, 2, 12)
    values = [a, a[::-1] + 0.01, 2.05 - a**2 / 1000, a**2 + 9]
    open_, guarded = (
        set(map(str, terms_of(built(Depth(2, ("-", "^-1")), "abcd", g, values=values)[0]))) for g in (0, 1)
    )
    assert {"1/(a - b)", "1/(a - c)", "1/(a - d)"} <= open_
    assert {"1/(a - b)", "1/(a - c)", "1/(a - d)"} & guarded == {"1/(a - d)"}


def test_a_guarded_formula_is_defined_for_a_pure_element():
    spreads = [Variable(name, may_vanish=True, from_blocks=True) for name in ("sd", "skew")]
    values = 10 + np.random.default_rng(0).uniform(size=(3, 12)) + [[5], [0], [20]]
    terms = terms_of(built(Tiers("T1"), [*spreads, Variable("mean")], guarded=True, values=values)[0])
    assert "1/(sd + mean)" in map(str, terms)
    assert all(np.isfinite(term.evaluate({"sd": 0.0, "skew": 0.0, "mean": 30.0})) for term in terms)


def test_operators_for_each_level():
    names = set(map(str, terms_of(built(Depth(2, (("+",), ("exp",))), "ab")[0])))
    assert names == {"a", "b", "a + b", "exp(a + b)"}


def test_a_level_that_cannot_be_stored_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"Level 2 of the space has [\d,]+ expressions.*Lower the depth"):
        built(Depth(4), [f"x{i}" for i in range(20)])


def test_a_level_is_refused_before_any_of_its_candidates_is_listed(monkeypatch):
    listed, chunks = [], Crossing.chunks
    monkeypatch.setattr(Crossing, "chunks", lambda family, size: listed.append(len(family)) or chunks(family, size))
    with pytest.raises(InputError, match="Level 3 of the space"):
        built(Depth(4, ("-",)), "abcdefghij", memory=20_000_000)
    assert max(listed) < 10_000
