"""Detection of mixtures, formulas and dependent columns."""

import numpy as np
import pandas as pd
import pytest

from elute.preprocessing.relations import Formula, Mixture, find_dependent_columns, find_formulas, find_mixtures


@pytest.fixture
def table():
    return pd.DataFrame(np.random.default_rng(0).integers(5, 40, (12, 3)), columns=["A", "B", "C"], dtype=float)


def test_mixture_omits_independent_column(table):
    table["D"] = 100 - table["A"] - table["B"]
    assert list(find_mixtures(table)) == [Mixture(names=("A", "B", "D"), total=100)]


def test_independent_columns_have_no_mixture(table):
    assert list(find_mixtures(table)) == []


def test_mixture_tolerates_rounding():
    query = pd.DataFrame({"A": [50, 50, 50], "B": [50, 49, 40]})
    assert Mixture(names=("A", "B"), total=100).is_violated(query).tolist() == [False, False, True]


def test_rounded_percentage_is_formula(table):
    table["Ratio"] = (100 * table["A"] / table["B"]).round(1)
    expected = Formula(name="Ratio", first="A", operator="/", second="B", factor=100)
    assert find_formulas(table, independent=["A", "B"], preferred=[]) == [expected]


def test_text_key_determines_its_properties():
    table = pd.DataFrame({"logP": [1.0, 2.5, 4.0] * 4, "Drug": ["a", "b", "c"] * 4, "pH": [5] * 6 + [7] * 6})
    assert find_dependent_columns(table) == [["Drug", "logP"]]
