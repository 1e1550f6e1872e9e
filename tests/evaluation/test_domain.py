import numpy as np
import pytest
from scipy.spatial.distance import cdist

from matlens.evaluation.domain import Domain
from matlens.expressions.variables import Variable
from matlens.features.rows import Rows
from matlens.materials.elements import fraction_matrix
from matlens.runtime.archive import read_archive, write_archive
from matlens.state import from_state, to_state
from matlens.targets import Values
from matlens.units import Unit

TEMPERATURE = Variable("T", Unit.parse("K"), description="T (°C), converted to K")


def alloys(rows):
    fractions = fraction_matrix(composition for composition, _ in rows)
    kelvin = np.array([[celsius + 273.15] for _, celsius in rows])
    return Rows(kelvin, (TEMPERATURE,), fractions, conversions={"T": (1.0, 273.15)})


def table(values):
    return Rows(values, tuple(Variable(f"x{i}") for i in range(values.shape[1])))


def ternary(mo, nb):
    return {"Mo": mo, "Nb": nb, "Ti": 1 - mo - nb}


MEASURED = [(ternary(mo, nb), t) for mo in (0.2, 0.25, 0.3) for nb in (0.2, 0.25) for t in (0, 1000)]
MEASURED += [({"Al": 0.9, "Ti": 0.1}, 0), ({"Al": 0.85, "Ti": 0.15}, 0)]


@pytest.fixture(scope="module")
def domain():
    names = ["".join(f"{e}{100 * x:.0f}" for e, x in composition.items()) for composition, _ in MEASURED]
    return Domain.of(alloys(MEASURED).measured(Values(), np.array([1200.0 - t for _, t in MEASURED])), names)


def test_measured_rows_are_their_own_neighbours_and_have_no_warning(domain):
    checked = domain.check(alloys(MEASURED), np.array(domain.observed))
    assert set(checked["warning"]) == {""}
    assert list(checked["nearest"]) == domain.names
    assert list(checked["nearest_observed"]) == domain.observed


def test_the_nearest_measurement_is_the_one_at_the_closest_conditions(domain):
    checked = domain.check(alloys([(ternary(0.21, 0.2), 900), (ternary(0.21, 0.2), 100)]))
    assert list(map(list, zip(*checked.values(), strict=True))) == [
        ["", "Mo20Nb20Ti60", 1.0, 200.0, "T 1000 °C"],
        ["", "Mo20Nb20Ti60", 1.0, 1200.0, "T 0 °C"],
    ]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (({"Mo": 0.25, "Nb": 0.25, "Ti": 0.49, "W": 0.01}, 20), "unseen element W"),
        ((ternary(0.25, 0.25), 1200), "T 1200 °C is outside the data (0 °C to 1000 °C)"),
        ((ternary(0.1, 0.1), 20), "far from the data (20 at.%, where up to 5 is usual)"),
        (({"Al": 0.9, "Ti": 0.1}, 900), "T 900 °C is above the estimated melting point (761.1 °C)"),
        ((ternary(0.6, 0.2), 20), "Mo 60 at.% is outside the data (0 to 30)"),
    ],
)
def test_each_concern_is_named(domain, row, expected):
    assert expected in domain.check(alloys([row]))["warning"][0]
    assert domain.is_warned(alloys([MEASURED[0], row])).tolist() == [False, True]


def test_a_casting_temperature_may_be_above_the_melting_point():
    cast = alloys([({"Al": 1 - x, "Cu": x}, t) for x in (0.05, 0.1) for t in (750, 900)])
    assert not Domain.of(cast.measured(Values(), np.arange(4.0)), list("abcd")).is_warned(cast).any()


def test_undefined_and_implausible_predictions_are_flagged(domain):
    warnings = domain.check(alloys(MEASURED[:4]), np.array([np.nan, -5.0, 9000.0, 1300.0]))["warning"]
    beyond = "the prediction is beyond the measured values (200 to 1200)"
    assert list(warnings) == ["the formula is undefined here", beyond, beyond, ""]


def test_a_plain_table_finds_the_neighbours_of_a_full_search_in_any_units():
    random = np.random.default_rng(0)
    measured, asked = random.normal(size=(60, 3)), random.normal(size=(40, 3))
    units, origin = np.array([1e-10, 1.0, 1e9]), np.array([0.0, 1e5, 0.0])
    domain = Domain.of(
        table(measured * units + origin).measured(Values(), np.arange(60.0)), [str(i) for i in range(60)]
    )
    distances = cdist(asked / measured.std(0), measured / measured.std(0), "cityblock") / 3
    checked = domain.check(table(asked * units + origin))
    assert list(checked["nearest"]) == [str(i) for i in distances.argmin(axis=1)]
    np.testing.assert_allclose(checked["nearest_distance"], distances.min(axis=1), atol=1e-3)


def test_a_saved_domain_warns_alike_and_damage_is_refused(domain, tmp_path):
    write_archive(tmp_path / "domain", to_state(domain))
    state = read_archive(tmp_path / "domain")
    asked = alloys([({"Al": 0.5, "W": 0.5}, 3500)])
    np.testing.assert_equal(from_state(state, Domain).check(asked), domain.check(asked))
    with pytest.raises(ValueError, match="unequal length"):
        from_state(state | {"point_of_row": state["point_of_row"] + 1}, Domain)
