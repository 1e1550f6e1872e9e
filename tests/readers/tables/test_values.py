import re
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matlens.readers.tables.table import Table
from matlens.readers.tables.values import read_labels, read_numbers


def numbers(*cells, header="YS (MPa)", separator=","):
    table = Table("t.csv", {header: list(cells)}, list(range(1, len(cells) + 1)), separator=separator)
    return read_numbers(table, header)


@pytest.mark.parametrize(
    ("cell", "value", "kind"),
    [
        ("1198 ± 27", 1198, "uncertainty"),
        (r"1198 $\pm$ 27", 1198, "uncertainty"),
        ("1198+/-27", 1198, "uncertainty"),
        ("1198(27)", 1198, "uncertainty"),
        (r"168 $\pm$", 168, "uncertainty"),
        ("-3,5 ± 0,2", -3.5, "uncertainty"),
        ("150-200", 175, "midpoint"),
        ("0.1 – 0.3", 0.2, "midpoint"),
        ("-5 to -1", -3, "midpoint"),
        ("~500", 500, "mark"),
        ("500*", 500, "mark"),
        ("1.2 GPa", 1200, "unit"),
        ("−4.5", -4.5, None),
        ("1e-3", 0.001, None),
        ("1.2×10³", 1200, None),
        ("1 198,5", 1198.5, None),
        ("1,198.5", 1198.5, None),
    ],
)
def test_values_as_typed(cell, value, kind):
    read = numbers(cell)
    assert read.values[0] == pytest.approx(value)
    assert kind in read.judgements[0].kind if kind else not read.judgements


def test_bounds_blanks_and_text_are_told_apart():
    read = numbers(">50", "≤ 1", "50+", "", "n/a", "#DIV/0!", "brittle", "12 K", "200-150", "1.2.3", "inf", "1e999")
    assert np.isnan(read.values).all()
    assert read.bounds == {0: (1, 50), 1: (-1, 1), 2: (1, 50)}
    assert set(read.faults) == set(range(6, 12))


def test_room_temperature_needs_a_unit():
    assert numbers("RT", "600 °C", header="T (K)").values == pytest.approx([298.15, 873.15])
    assert "no unit" in numbers("RT", "600", header="T").faults[0]


@pytest.mark.parametrize(
    ("cells", "separator", "first"),
    [
        (["1,234", "850"], ",", 1234),
        (["1,234", "0,5"], ";", 1.234),
        (["1,234", "2,345"], ";", 1.234),
        (["1.234", "850,5"], ";", 1234),
        (["1.234", "850"], ",", 1.234),
        (["1.234", "850.5"], ";", 1.234),
        (["1,234", "2,345"], ",", None),
        (["1.234", "850"], ";", None),
        (["1,234", "1.5"], ";", None),
    ],
)
def test_thousands_are_told_from_decimals_or_refused(cells, separator, first):
    read = numbers(*cells, separator=separator)
    assert read.values[0] == first if first else "may be 1234" in read.faults[0]


def test_labels_that_differ_in_case_or_spaces_are_one():
    assert read_labels(["FCC + BCC", "fcc+bcc", "FCC + BCC", "N/A", "None"]) == [*["FCC + BCC"] * 3, None, "None"]
    assert read_labels(["1.0", "1", "-1,0", "+", "-"]) == ["1", "1", "-1", "+", "-"]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text("0123456789.,-+±e() '~<x^%d٣²", max_size=12) | st.text(max_size=6))
def test_any_cell_is_a_finite_value_or_none(cell):
    read = numbers(cell, "850")
    assert not np.isinf(read.values).any()
    assert np.isnan(read.values[0]) or not (read.faults or read.bounds)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.from_regex(r"-?[0159]{1,4}([.,][05]{1,4})?%?", fullmatch=True), max_size=5), st.sampled_from(",;\t"))
def test_simple_numbers_are_read_as_they_would_be_one_by_one(cells, separator):
    quick = numbers("", *cells, header="share", separator=separator)
    with patch("matlens.readers.tables.values._SIMPLE", re.compile("(?!)")):
        slow = numbers("", *cells, header="share", separator=separator)
    np.testing.assert_equal(vars(quick), vars(slow))
