"""Encapsulation efficiency and loading capacity."""

import pandas as pd
import pytest

import elute
from elute.core.exceptions import AmbiguousInputError

BATCH_TABLE = pd.DataFrame(
    {"Batch": ["A", "B"], "Total drug (mg)": [10, 10], "Free drug (µg)": [2_000, 11_000], "Lipid (mg)": [72, 72]}
)


def test_release_computes_efficiency_and_loading_from_masses():
    assert elute.release(BATCH_TABLE).table.loc[0, ["EE (%)", "LC (%)"]].tolist() == pytest.approx([80, 10])


def test_release_flags_free_drug_above_total():
    assert elute.release(BATCH_TABLE)["Flag"].astype(bool).tolist() == [False, True]


def test_release_prefers_particle_mass_to_carrier_column():
    assert elute.release(BATCH_TABLE, particles=50)["LC (%)"][0] == pytest.approx(16)


def test_release_computes_efficiency_from_supernatant_absorbance():
    table = pd.DataFrame({"Batch": ["A"], "Absorbance": [0.4], "Dilution": [10]})
    assert elute.release(table, total=10, slope=0.02, volume=10)["EE (%)"][0] == pytest.approx(80)


def test_release_flags_negative_free_drug():
    result = elute.release(pd.DataFrame({"Batch": ["A", "B"], "Free drug (mg)": [1, -0.1]}), total=10)
    assert result["EE (%)"].tolist() == pytest.approx([90, 101])
    assert result["Flag"].astype(bool).tolist() == [False, True]


def test_release_asks_for_method_if_particles_were_weighed():
    table = pd.DataFrame({"Batch": ["A"], "NP mass (mg)": [20], "Conc (µg/mL)": [300]})
    with pytest.raises(AmbiguousInputError) as error:
        elute.release(table, total=10, volume=10)
    results = [elute.release(table, total=10, volume=10, **choice.options) for choice in error.value.interpretations]
    assert [result["EE (%)"][0] for result in results] == pytest.approx([30, 70])
    assert results[0]["LC (%)"][0] == pytest.approx(15)


@pytest.mark.parametrize("header", ["Entrapped drug (µg/mL)", "Concentration (µg/mL) (direct method)"])
def test_release_uses_direct_method_named_in_header(header):
    table = pd.DataFrame({"Batch": ["A"], header: [300]})
    assert elute.release(table, total=10, volume=10)["EE (%)"][0] == pytest.approx(30)


@pytest.mark.parametrize(
    ("header", "options", "expected_efficiency"),
    [
        ("Drug in pellet (mg)", {}, 20),
        ("Amount entrapped (mg)", {}, 20),
        ("Drug in filtrate (mg)", {}, 80),
        ("Supernatant absorbance", {"slope": 0.1, "volume": 100}, 80),
    ],
)
def test_header_selects_method_and_recipe_columns_give_no_loading(header, options, expected_efficiency):
    table = pd.DataFrame({"Batch": ["A"], "Polymer (%)": [5], "Drug added (mg)": [10], header: [2]})
    result = elute.release(table, **options)

    assert result["EE (%)"].tolist() == pytest.approx([expected_efficiency])
    assert "LC (%)" not in result.table
