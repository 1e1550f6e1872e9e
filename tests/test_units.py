from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matlens.units import Unit, split_header


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("r [pm]", "r", "pm"),
        ("YS (MPa)", "YS", "MPa"),
        ("rA (Ang)", "rA", "Å"),
        ("rs [angstrom]", "rs", "Å"),
        (r"Test temperature ($^\circ$C)", "Test temperature", "°C"),
        ("Temperature (C)", "Temperature", "°C"),
        ("T (degC)", "T", "°C"),
        (r"grain size ($\mu$m)", "grain size", "µm"),
        ("density (g/cm$^3$)", "density", "g/cm^3"),
        ("density (g cm⁻³)", "density", "g/cm^3"),
        ("density (g/cm3)", "density", "g/cm^3"),
        ("S (J/(mol K))", "S", "J/(K·mol)"),
        ("hardness (HV)", "hardness", "HV"),
        ("E [meV/atom]", "E", "meV/atom"),
        ("count [widgets]", "count", "widgets"),
        ("radius (site one)", "radius (site one)", ""),
        ("x01", "x01", ""),
        ("Temperature (Celcius)", "Temperature", "°C"),
        ("T (deg C)", "T", "°C"),
        ("temperature_c", "temperature", "°C"),
        ("T / K", "T", "K"),
        ("yield_strength_mpa", "yield_strength", "MPa"),
        ("YS, MPa", "YS", "MPa"),
        ("radius_C", "radius_C", ""),
        ("T_c", "T_c", ""),
        ("T_C", "T_C", ""),
        ("T(K)", "T", "K"),
        ("time (s)", "time", "s"),
        ("f (Hz)", "f", "Hz"),
        *((header, header, "") for header in ("IP(A)", "r(s)", "x(Mg)", "x (C)", "lattice (a)", "gap (GW)")),
        ("x (9**9**9**9)", "x (9**9**9**9)", ""),
        ("x (m^9^9^9^9)", "x (m^9^9^9^9)", ""),
    ],
)
def test_headers(header, name, unit):
    assert tuple(map(str, split_header(header))) == (name, unit)


def test_algebra_and_conversion():
    speed = Unit.parse("m") / Unit.parse("s")
    assert speed == Unit.parse("m/s")
    assert not speed / speed
    assert (speed ** Fraction(1, 3)) ** 3 == speed
    assert Unit.from_state((speed ** Fraction(1, 2)).to_state()) == speed ** Fraction(1, 2)
    assert Unit.parse("Å").conversion(Unit.parse("pm")) == (100, 0)
    assert Unit.parse("°F").conversion(Unit.parse("K")) == pytest.approx((5 / 9, 255.372222))
    assert Unit.parse("Hz").conversion(Unit.parse("m")) is None
    assert Unit.parse("HV").conversion(Unit.parse("GPa")) is None


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text("ms K°^*/()[]-1239.%$\\é", max_size=20))
def test_any_header_gives_a_name_and_a_unit_that_reads_back(text):
    unit = split_header(f"x ({text})")[1]
    assert Unit.from_state(unit.to_state()) == unit
