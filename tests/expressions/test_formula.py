import json

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from matlens.expressions.expression import Expression
from matlens.expressions.formula import Formula
from matlens.expressions.operators import OPERATORS
from matlens.expressions.variables import Variable, identifier, variable_of, with_distinct_names

HEADERS = ["N", "S", "I", "C", "E", "lambda", "YS (MPa)", "exp", "2θ [deg]", 'a"""\nimport os #']
VARIABLES = [variable_of(header) for header in HEADERS]
VALUES = dict(zip([v.name for v in VARIABLES], np.random.default_rng(0).uniform(1.1, 2, (10, 6)), strict=True))


def combined(parts):
    return st.sampled_from(OPERATORS).flatmap(
        lambda op: st.tuples(*[parts] * op.arity).map(lambda o: Expression(op, o))
    )


terms = st.recursive(st.sampled_from(VARIABLES).map(Expression), combined, max_leaves=4)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(terms, min_size=1, max_size=3), st.floats(-1e9, 1e9), st.floats(-1e-7, 1e-7))
def test_the_printed_formula_is_the_model(parts, large, small):
    formula = Formula(tuple(parts), (large, small, -0.1)[: len(parts)], 1 / 3, VARIABLES[-1])
    expected = formula.predict(VALUES)
    namespace = {}
    exec(formula.python(), namespace)
    assert "os" not in namespace
    with np.errstate(all="ignore"):
        printed = namespace["predict"](*(VALUES[variable.name] for variable in formula.variables))
    tame = np.isfinite(expected) & (np.abs(formula.term_values(VALUES)).max(axis=1) < 1e3)
    np.testing.assert_allclose(printed[tame], expected[tame], rtol=1e-6, atol=1e-9 * (1 + abs(large)))
    assert Formula.from_state(json.loads(json.dumps(formula.to_state()))) == formula


def test_every_operator_is_typeset_and_reaches_sympy():
    n, s = map(Expression, VARIABLES[:2])
    total = Expression.apply("+", n, s)
    parts = tuple(Expression(operator, (total, n)[: operator.arity]) for operator in OPERATORS)
    formula = Formula(parts, (1.5e-7,) * len(parts), 2.0, variable_of("grain_size [µm]"))
    assert MathTextParser("path").parse(f"${formula.latex()}$").width > 0
    value = formula.sympy().subs({sympy.Symbol("N"): 1.25, sympy.Symbol("S"): 0.5})
    assert float(value) == pytest.approx(formula.predict({"N": [1.25], "S": [0.5]})[0], rel=1e-12)


def test_coefficients_have_units():
    speed, length = Expression(variable_of("v [m/s]")), Expression(variable_of("r (pm)"))
    parts = (Expression.apply("/", speed, Expression.apply("sqrt", length)), Expression.apply("log", length))
    formula = Formula(parts, (1.0, 1.0), 0.0, variable_of("f [Hz]"))
    assert list(map(str, formula.coefficient_units)) == ["Hz·pm^(1/2)·s/m", "Hz"]


def test_the_python_function_takes_whole_numbers_and_reciprocals_print_as_quotients():
    a, b = Expression(Variable("a")), Expression(Variable("b"))
    parts = (Expression.apply("^2", Expression.apply("*", a, b)), Expression.apply("*", a, Expression.apply("^-3", b)))
    formula, namespace = Formula(parts, (1.0, 2.0), 0.0, Variable("y")), {}
    exec(formula.python(), namespace)
    assert formula.text() == "y = 1*(a*b)**2 + 2*a/b**3"
    assert namespace["predict"](np.array([210_000]), [100_000]) == pytest.approx([2.1e10**2])


def test_a_row_outside_the_domain_has_no_value():
    x = Expression(Variable("x"))
    formula = Formula((Expression.apply("log", x), Expression.apply("^-1", x)), (1.0, 1.0), 0.0, Variable("y"))
    np.testing.assert_array_equal(formula.predict({"x": [1.0, 0.0, -1.0]}), [1.0, np.nan, np.nan])


@pytest.mark.parametrize("term", ["missing", ["exp"], ["system", "x"], [], 3])
def test_a_damaged_term_is_refused(term):
    state = Formula((Expression(Variable("x")),), (1.0,), 0.0, Variable("y")).to_state()
    with pytest.raises(ValueError, match=r"damaged|operator"):
        Formula.from_state(state | {"terms": [term]})


@settings(derandomize=True)
@given(st.lists(st.text(max_size=8), max_size=5))
def test_any_headers_give_distinct_python_names(headers):
    names = [v.name for v in with_distinct_names(Variable(identifier(header)) for header in headers * 2)]
    assert len(set(names)) == 2 * len(headers)
    assert compile(f"lambda {', '.join(names)}: 0", "", "eval").co_consts[0].co_varnames == tuple(names)


def paper_term(text):
    """A term in prefix form, over leaves such as ``rs``, ``2rs`` (a moment) and ``2Drs`` (of a difference)."""
    words = iter(text.split())

    def read():
        word = next(words)
        if operator := next((entry for entry in OPERATORS if entry.name == word), None):
            return Expression(operator, tuple(read() for _ in range(operator.arity)))
        source = word.lstrip("23D")
        return Expression(Variable("x" + word, source=source, n_operations=len(word) - len(source)))

    return read()


@pytest.mark.parametrize(
    ("descriptor", "n_operations", "n_inputs"),
    [
        (["2Eges"], 1, 1),
        (["^3 + 2Eges 2Eg1di"], 4, 2),
        (["* 2Ef1di sqrt |-| 2rs 2d2di"], 6, 3),
        (["2d2di", "Egbi"], 2, 2),
        (["^3 + 2Eges 2Eg2di", "exp + DEges DEg1di"], 9, 3),
        (["* 2d2di ^2 + 2DEgat 2Egbi", "* Efes cbrt |-| rs d2di"], 11, 5),
        (["abi", "2abi", "3abi"], 4, 1),
        (["* sqrt + 2aes 2abi ^-1/3 + 2rp 2d1di", "* cbrt |-| 2rd 3d2di ^-3 + rd 3rd"], 18, 6),
        (["3Z", "2P", "2Egbi", "3abi"], 7, 4),
        # Table 7 has 15 here: it counts the 1/sqrt(x) of its print as two operations.
        (["* ^-1 + Ef1di 2Egat ^-1/2 + Ef1di Egat", "* ^2 + Eg1di Egbi sqrt |-| 3rs 3d2di"], 14, 6),
    ],
)
def test_complexities_of_the_papers_tables_4_and_7(descriptor, n_operations, n_inputs):
    formula = Formula(tuple(map(paper_term, descriptor)), (1.0,) * len(descriptor), 0.0, Variable("y"))
    assert (formula.n_operations, formula.n_inputs) == (n_operations, n_inputs)
