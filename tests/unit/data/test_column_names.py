"""Matching of a user's column name to headers."""

import pytest

from elute.core.exceptions import EluteError
from elute.data.column_names import match_column


@pytest.mark.parametrize(
    ("name", "headers", "expected"),
    [
        ("Size", ["Size (nm)", "Size", "size"], "Size"),
        ("'Size'", ["Size", "size"], "Size"),
        ("size (nm)", ["Size (nm)", "Size (µm)"], "Size (nm)"),
        ("size (um)", ["Size (nm)", "Size (µm)"], "Size (µm)"),
        ("particle_size", ["Particle size (nm)", "Diameter"], "Particle size (nm)"),
        ("Size", ["Size (nm)", "Particle size (nm)", "Batch size"], "Size (nm)"),
        ("Size", ["Z-average (nm)", "Batch size"], "Z-average (nm)"),
        ("Size (nm)", ["Size"], "Size"),
        ("Size (nm)", ["Size_nm"], "Size_nm"),
        ("drug polymer ratio", ["Drug:polymer ratio"], "Drug:polymer ratio"),
        ("EE", ["%EE"], "%EE"),
        ("EE (%)", ["%EE"], "%EE"),
        ("EE", ["Encapsulation efficiency (%)", "LC (%)"], "Encapsulation efficiency (%)"),
        ("LC", ["Loading capacity (%)", "Loading efficiency (%)"], "Loading capacity (%)"),
        ("release %", ["Release (mg)", "Release (%)"], "Release (%)"),
        ("release", ["CDR", "Burst release (%)"], "CDR"),
        ("qty #2", ["Qty (mg)", "Qty (mg) #2"], "Qty (mg) #2"),
        ("zeta", ["ζ potential (mV)"], "ζ potential (mV)"),
    ],
)
def test_name_matches_header(name, headers, expected):
    assert match_column(name, headers) == expected


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("Size (nm)", "Size (µm)"),
        ("Size (nm)", "Size µm"),
        ("Release %", "Release (mg)"),
        ("Size (SD)", "Size"),
        ("Release (pH 1.2)", "Release"),
        ("Size", "Size SD"),
        ("Size", "Batch size"),
        ("Burst release", "Release (%)"),
        ("Release", "Burst release (%)"),
        ("Release", "Drug remaining (%)"),
        ("Release at 8 h", "Release at 24 h"),
        ("Curcumin EE", "Piperine EE"),
        ("PDI", "D90"),
        ("Loading capacity", "Loading efficiency (%)"),
        ("Qty #3", "Qty"),
        ("Fines <10", "Fines >10"),
        ("Level -1", "Level 1"),
        ("", "(mg)"),
        ("%", "#"),
    ],
)
def test_name_of_different_column_does_not_match(name, header):
    assert match_column(name, [header]) is None


@pytest.mark.parametrize(
    ("name", "headers"),
    [
        ("Size", ["Size (nm)", "Size (µm)"]),
        ("size", ["Size", "SIZE"]),
        ("EE", ["Curcumin EE", "Piperine EE"]),
        ("Loading", ["LC (%)", "LE (%)"]),
    ],
)
def test_ambiguous_name_is_rejected(name, headers):
    with pytest.raises(EluteError, match=f"'{name}' could be any of"):
        match_column(name, headers)
