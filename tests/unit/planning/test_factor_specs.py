"""Syntax of factors."""

import pytest

from elute.core.exceptions import EluteError
from elute.planning.factor_specs import FactorSpec, parse_factors


@pytest.mark.parametrize(
    ("expression", "expected_fields"),
    [
        ("PVA=1..5", {"entries": ("1..5",), "bounds": (1, 5)}),
        ("pva = 0.5 to 3 step 0.25", {"entries": ("0.5 to 3",), "bounds": (0.5, 3), "step": 0.25}),
        ("PVA step 0.25", {"step": 0.25}),
        ("PVA=1, 2, 2", {"entries": ("1", "2")}),
        ("PVA=1,4-dioxane|water", {"entries": ("1,4-dioxane", "water")}),
    ],
)
def test_parse_factors_accepts_each_syntax(expression, expected_fields):
    assert parse_factors(expression, ["PVA (%)"]) == {"PVA (%)": FactorSpec(name="PVA (%)", **expected_fields)}


@pytest.mark.parametrize(
    ("expressions", "expected_message"),
    [
        ("PVA", "Could not read"),
        ("PVA=1..", "Could not read"),
        ("PVA=1,2 step 1", "Could not read"),
        ("PVA=1..2 step 0", "Could not read"),
        ("PVA=5..1", "lower end of the range first"),
        ("PVA=1e20", "too large"),
        ("PLGA=1..2", "no setting of the model"),
        (["PVA=1..2", "pva step 1"], "two `factor` options"),
    ],
)
def test_parse_factors_rejects_invalid_expression(expressions, expected_message):
    with pytest.raises(EluteError, match=expected_message):
        parse_factors(expressions, ["PVA (%)"])
