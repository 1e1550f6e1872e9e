from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.errors import InputError
from matlens.evaluation.splits import make_split
from matlens.evaluation.validation import cross_validate
from matlens.expressions.variables import Variable
from matlens.features.rows import Rows
from matlens.models.model import Model
from matlens.models.recipe import FittedModel, Recipe


def alloys(n_systems=80, per_system=10, seed=0):
    """Each system has a level of its own, of spread 3, and each row noise of spread 1."""
    rng, n = np.random.default_rng(seed), n_systems * per_system
    systems = rng.permutation(np.repeat(np.arange(n_systems), per_system))
    observed, each = 3 * rng.normal(size=n_systems)[systems] + rng.normal(size=n), np.arange(n)
    rows = Rows(each[:, None] * 1.0, (Variable("x"),), np.ones((n, 1)), numbers=each + 1)
    return replace(rows, observed=observed, compositions=each, systems=systems)


@dataclass
class Rule(Model):
    """Recipe and model in one, for any function of the training and test rows."""

    on_scale = False

    rule: object
    train: Rows = None

    def for_folds(self, rows):
        return self

    def fit(self, rows, seed):
        self.rule(rows, rows)
        return FittedModel("rule", rows.target, {"": replace(self, train=rows)})

    def outputs(self, rows):
        return self.rule(self.train, rows)


def system_mean(train, test):
    counts = np.bincount(train.systems, minlength=100)
    return (np.bincount(train.systems, train.observed, 100) / counts.clip(min=1))[test.systems]


def validate(rule, rows, *kinds):
    recipes = {"model": Rule(rule), "mean": Recipe("mean")}
    return cross_validate(recipes, rows, [make_split(kind, rows) for kind in kinds])


def test_predictions_come_back_in_row_order():
    rows = alloys(10)
    [validation] = validate(lambda train, test: test.values[:, 0], rows, "system")
    np.testing.assert_array_equal(validation.predictions["model"], rows.values[:, 0])
    by_hand = [rows.observed[validation.folds != fold].mean() for fold in validation.folds]
    np.testing.assert_allclose(validation.predictions["mean"], by_hand)


def test_undefined_rows_are_counted_and_scored_with_the_training_mean():
    rows = alloys(10)

    def exact_but_for_seven(train, test):
        return np.where(test.values[:, 0] < 7, np.inf, rows.observed[test.compositions])

    [validation] = validate(exact_but_for_seven, rows, "composition")
    score, missed = validation.scores["model"], (validation.predictions["mean"] - rows.observed)[:7]
    assert score.n_undefined == 7
    assert score.pooled["mae"] == pytest.approx(np.abs(missed).sum() / 100)


def test_a_fold_that_cannot_be_fitted_is_reported_and_the_others_go_on():
    def needs_the_first_row(train, test):
        if 0 not in train.compositions:
            raise InputError("too few rows")
        return np.zeros(len(test))

    [validation] = validate(needs_the_first_row, alloys(10), "composition")
    assert validation.scores["model"].n_undefined == 10
    assert [o["failure"] for o in validation.outcomes["model"] if "failure" in o] == ["too few rows"]


def test_a_fold_whose_targets_differ_only_by_rounding_has_no_r2_of_its_own():
    table = pd.DataFrame({"x": np.arange(12.0), "y": [0, 4e-16, -2e-16, 0, *range(1, 9)], "fold": np.arange(12) // 4})
    result = matlens.fit(matlens.read(table, "y", folds="fold"), models=["mean"])
    assert -10 < result.scores["mean"]["r2"] < 0
