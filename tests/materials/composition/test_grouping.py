import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.jobs.fit.plan import FitSettings, make_plan
from matlens.materials.composition.grouping import alloy_labels
from matlens.materials.elements import fraction_matrix
from matlens.materials.listing import Materials
from matlens.materials.material import Material


def test_roundings_of_one_alloy_share_a_group_and_trace_additions_do_not():
    alloys = ["CoCrNi", "Co33.3Cr33.3Ni33.4", "Al0.3CoCrFeNi", "Al0.304CoCrFeNi", "Al0.35CoCrFeNi"]
    alloys += ["Fe", "Fe99.95C0.05", "Fe99.9C0.1"]
    data = matlens.read(pd.DataFrame({"alloy": alloys, "y": range(8)}), "y")
    plan = make_plan(data, FitSettings(("forest",), split="none"))
    assert plan.rows.compositions.tolist() == [0, 0, 1, 1, 2, 3, 4, 5]


def test_a_dense_series_is_not_chained_whatever_its_order():
    shares = np.random.default_rng(0).permutation(np.arange(0.2, 0.8, 0.0003))
    fractions = fraction_matrix({"Fe": 1 - share, "Ni": share} for share in shares)
    labels = alloy_labels(fractions)
    groups = pd.Series(shares).groupby(labels)
    assert (groups.max() - groups.min()).max() < 0.004
    assert groups.size().median() > 3
    assert len(set(zip(labels, alloy_labels(fractions[::-1])[::-1], strict=True))) == groups.ngroups


def slow_labels(fractions):
    def agree(a, b):
        a, b = (np.array([np.log(x) if x < 1 else x - 1 for x in row[row > 0] * 0.05 / 0.00199]) for row in (a, b))
        return np.all(abs(a - b) <= 0.05)

    leaders = {}
    for first in (order := sorted(range(len(fractions)), key=lambda row: fractions[row].tolist())):
        if first not in leaders:
            for row in order:
                if np.array_equal(fractions[row] > 0, fractions[first] > 0) and agree(fractions[row], fractions[first]):
                    leaders.setdefault(row, first)
    return pd.factorize(np.array([leaders[row] for row in range(len(fractions))]))[0].tolist()


def compare_in_pairs(monkeypatch, most_each):
    monkeypatch.setattr("matlens.materials.composition.grouping._FEW_PAIRS", 0)
    monkeypatch.setattr("matlens.materials.composition.grouping._MOST_EACH", most_each)


@pytest.mark.parametrize(("seed", "most_each"), [(0, 2000), (1, 2000), (2, 0), (3, 0), (4, 2)])
def test_the_labels_are_those_of_comparing_every_pair(seed, most_each, monkeypatch):
    compare_in_pairs(monkeypatch, most_each)
    rng = np.random.default_rng(seed)
    symbols = ["Ni", "C", "Fe", "Al"]
    alloys = [
        dict(zip(rng.permutation(symbols), rng.dirichlet([0.7] * size), strict=False)) for size in [1, 2, 3, 4] * 3
    ]
    alloys = [{s: x * (1 + rng.choice([0, 0.001, 0.02]) * rng.normal()) for s, x in a.items()} for a in alloys * 12]
    fractions = fraction_matrix(alloys)
    materials = Materials.of([Material("", alloy) for alloy in alloys])
    assert alloy_labels(fractions).tolist() == alloy_labels(materials).tolist() == slow_labels(fractions)


@pytest.mark.parametrize("n_elements", [2, 3, 6])
def test_pairs_and_the_tree_find_the_same_neighbours(n_elements, monkeypatch):
    rng = np.random.default_rng(n_elements)
    fractions = np.tile(rng.dirichlet([20] * n_elements, 500), (2, 1)) + rng.uniform(0, 0.003, (1000, n_elements))
    labels = alloy_labels(fractions)
    compare_in_pairs(monkeypatch, 0)
    assert labels.max() < 900
    assert labels.tolist() == alloy_labels(fractions).tolist()


def test_the_audit_counts_roundings_of_one_alloy_as_repeats():
    data = matlens.read(pd.DataFrame({"alloy": ["CoCrNi", "Co33.3Cr33.3Ni33.4", "FeNi"], "y": [1, 2, 3]}), "y")
    assert (data.audit.repeats[0].n_rows, dict(data.audit.elements)["Co"]) == (2, 1)
