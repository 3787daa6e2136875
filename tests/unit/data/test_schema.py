"""The JSON, table and text forms of a schema."""

import elute
from elute.data.schema import DerivedFeature, PhysicalQuantity, Roles, Target
from tests.support.tables import simulate_tablets


def test_roles_to_dict_has_fixed_keys():
    roles = Roles(
        targets=(Target(name="EE", is_curve=False, lower_bound=0.0, upper_bound=100.0),),
        time_column=None,
        id_column="Batch",
        group_column="Study",
        numeric_features=("Size", "SMILES: MW"),
        categorical_features=("Medium",),
        condition_features=("Medium",),
        measured_features=("Size",),
        ignored=("Operator",),
        quantities=(PhysicalQuantity(kind="size", column="Size"),),
        derived_features=(DerivedFeature(source_column="SMILES", kind="MW"),),
    )
    assert roles.to_dict() == {
        "targets": [{"name": "EE", "is_curve": False, "lower_bound": 0.0, "upper_bound": 100.0}],
        "time_column": None,
        "id_column": "Batch",
        "group_column": "Study",
        "features": ("Size", "SMILES: MW", "Medium"),
        "numeric_features": ("Size", "SMILES: MW"),
        "categorical_features": ("Medium",),
        "condition_features": ("Medium",),
        "measured_features": ("Size",),
        "derived_features": [{"source_column": "SMILES", "kind": "MW"}],
        "quantities": [{"kind": "size", "column": "Size", "factor": 1.0, "exponent": 1}],
        "ignored": ("Operator",),
    }


def test_roles_to_frame_lists_role_quantity_and_unit():
    table = simulate_tablets().assign(pH=6.8, Notes="clear")
    actual = elute.read(table).roles.to_frame()
    assert list(actual.columns) == ["column", "role", "quantity", "unit"]
    assert actual.to_numpy().tolist() == [
        ["Release (%)", "target (curve)", "release", "%"],
        ["Time (h)", "time", "time", "h"],
        ["Formulation", "id", "", ""],
        ["Force (kN)", "descriptor", "", "kN"],
        ["HPMC (%)", "descriptor", "", "%"],
        ["pH", "condition", "", ""],
        ["Filler", "descriptor (categorical)", "", ""],
        ["Notes", "ignored", "", ""],
    ]


def test_roles_repr_is_aligned_table():
    assert repr(elute.read(simulate_tablets()).roles).splitlines()[:3] == [
        "Roles",
        "  column       role                      quantity  unit",
        "  Release (%)  target (curve)            release   %",
    ]
