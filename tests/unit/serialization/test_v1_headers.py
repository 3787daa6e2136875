"""The quantities and units of saved models do not depend on the current header patterns."""

import pytest

import elute
from elute.data import schema
from elute.data.header_patterns import ColumnKind
from elute.data.schema import TargetQuantity
from elute.serialization.v1_headers import classify_target_header, find_target_unit, find_time_unit
from tests.support.model_files import SAVED_MODELS_DIRECTORY, write_modified_archive


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("% Drug released", "release"),
        ("Mt/M∞", "release"),
        ("E.E. (%)", "encapsulation_efficiency"),
        ("EE ± SD", "encapsulation_efficiency"),
        ("DrugLoading", "loading"),
        ("Z-average (nm)", "size"),
        ("PDI", "dispersity"),
        ("Zeta potential (mV)", "zeta_potential"),
        ("Theoretical loading", "other"),
        ("Release SD", "other"),
        ("Release medium pH", "other"),
        ("Release exponent", "other"),
        ("EE (%)_pred", "other"),
    ],
)
def test_format_1_header_has_fixed_quantity(header, expected):
    assert classify_target_header(header) == expected


@pytest.mark.parametrize(
    ("header", "upper_bound", "expected"),
    [("EE", 100.0, "%"), ("EE (%)", 1.0, "fraction"), ("Size (nm) (n=3)", None, "nm"), ("PDI", None, None)],
)
def test_format_1_target_has_fixed_unit(header, upper_bound, expected):
    assert find_target_unit(header, upper_bound) == expected


@pytest.mark.parametrize(("header", "expected"), [("Time (h:min)", "h"), ("TimeDays", "days"), ("Time", None)])
def test_format_1_time_has_fixed_unit(header, expected):
    assert find_time_unit(header) == expected


def test_schema_survives_change_of_header_patterns(monkeypatch, tmp_path):
    monkeypatch.setattr(schema, "classify_header", lambda header: ColumnKind.OTHER)
    migrated_model = elute.load(SAVED_MODELS_DIRECTORY / "v1" / "auto.elute")
    elute.save(migrated_model, tmp_path / "model.elute")

    roles = elute.load(tmp_path / "model.elute").roles

    assert roles == migrated_model.roles
    assert roles.time_unit == "days"
    assert roles.targets[0].quantity is TargetQuantity.RELEASE
    assert roles.targets[0].unit == "%"


def test_unknown_quantity_is_rejected(tmp_path):
    def replace_quantity(document, files):
        document["model"]["roles"]["targets"][0]["quantity"] = "potency"

    elute.save(elute.load(SAVED_MODELS_DIRECTORY / "v1" / "pls.elute"), tmp_path / "valid.elute")
    path = write_modified_archive(tmp_path / "valid.elute", tmp_path / "invalid.elute", replace_quantity)
    with pytest.raises(elute.EluteError, match="potency"):
        elute.load(path)
