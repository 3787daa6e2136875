"""Inference of the quantity, unit and bounds of a target."""

import numpy as np
import pytest

from elute.core.exceptions import DataError
from elute.data.schema import Target, TargetQuantity
from elute.data.target_bounds import infer_target, validate_bounds


@pytest.mark.parametrize(
    ("name", "values", "expected_quantity", "expected_unit", "expected_bounds"),
    [
        ("EE", [40, 60, 80], TargetQuantity.ENCAPSULATION_EFFICIENCY, "%", (0, 100)),
        ("EE (%)", [0.4, 0.6, 0.8], TargetQuantity.ENCAPSULATION_EFFICIENCY, "fraction", (0, 1)),
        ("LC (%)", [0.4, 0.6, 0.8], TargetQuantity.LOADING, "%", (0, 100)),
        ("Release (mg)", [4, 6, 8], TargetQuantity.RELEASE, "mg", (0, None)),
        ("Size (nm) (n=3)", [90, 120, 150], TargetQuantity.SIZE, "nm", (0, None)),
        ("Zeta (mV)", [5, 10, 20], TargetQuantity.ZETA_POTENTIAL, "mV", (None, None)),
        ("Hardness", [5, 10, 20], TargetQuantity.OTHER, None, (0, None)),
    ],
)
def test_target_is_inferred_from_header_and_values(name, values, expected_quantity, expected_unit, expected_bounds):
    target = infer_target(name, np.array(values, float), is_curve=False)
    assert target.quantity is expected_quantity
    assert target.unit == expected_unit
    assert (target.lower_bound, target.upper_bound) == expected_bounds


def test_bounds_follow_saved_quantity_and_not_header():
    target = Target(
        name="Y1", is_curve=False, lower_bound=0.0, upper_bound=100.0, quantity=TargetQuantity.ENCAPSULATION_EFFICIENCY
    )
    with pytest.raises(DataError, match="Row 2 holds 104"):
        validate_bounds(target, np.array([80.0, 104.0]))
