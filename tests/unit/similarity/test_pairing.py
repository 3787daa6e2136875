"""Pairing of profiles, and the validation of the options that select them."""

import pandas as pd
import pytest

import elute
from tests.support.dissolution import MEANS, simulate_product


def test_compare_pairs_within_medium_and_strength():
    products = []
    for medium, strength, difference in (("acid", "10 mg", 2), ("acid", "20 mg", 3), ("buffer", "10 mg", 15)):
        products.append(simulate_product("Ref", MEANS).assign(Medium=medium, Strength=strength))
        products.append(simulate_product("Test", MEANS - difference).assign(Medium=medium, Strength=strength))

    result = elute.compare(pd.concat(products), reference="Ref")
    assert result["verdict"].tolist() == ["similar", "similar", "not similar"]
    assert result.overall == {"Test": "not similar"}

    result_without_buffer_test = elute.compare(pd.concat(products[:-1]), reference="Ref")
    assert result_without_buffer_test.overall == {"Test": "inconclusive"}


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"reference": "Tset"}, "Did you mean 'Test'"),
        ({"rules": "usp"}, "`rules` must be one of"),
        ({"times": [10, 25]}, "`times` has '25'"),
        ({"resamples": 10**9}, "`resamples` must be"),
        ({"product": "Lot"}, "No column 'Lot'"),
        ({"exclude": "Test"}, "one product"),
    ],
)
def test_compare_rejects_invalid_option(options, expected_message):
    table = pd.concat([simulate_product("Ref", MEANS), simulate_product("Test", MEANS)])
    with pytest.raises(elute.EluteError, match=expected_message):
        elute.compare(table, **options)


def test_compare_rejects_repeated_time():
    table = pd.DataFrame({"Time (min)": [5, 10, 15, 15, 30], "Ref": MEANS, "Test": MEANS - 2})
    with pytest.raises(elute.EluteError, match="'Ref' has two readings at 15 min"):
        elute.compare(table)
