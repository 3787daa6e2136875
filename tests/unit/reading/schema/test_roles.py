"""Tests of inferring the roles of columns and the validation groups of rows."""

import numpy as np
import pandas as pd
import pytest

import elute
from tests.support.tables import simulate_box_behnken, simulate_tablets

TABLETS = simulate_tablets()
RELEASE = TABLETS["Release (%)"]
TIME = TABLETS["Time (h)"]


def replace_column(header, values):
    """Return a copy of `TABLETS` with `values` in the column `header`."""
    return TABLETS.assign(**{header: values})


def simulate_vessels():
    """Return six formulations, each tested in two vessels at two pH values, sorted by curve."""
    table = pd.concat([simulate_tablets(6).assign(pH=ph, Vessel=str(vessel)) for ph in (1.2, 6.8) for vessel in (1, 2)])
    return table.sort_values(["Formulation", "pH", "Vessel", "Time (h)"], ignore_index=True)


def test_center_points_form_one_group_despite_different_sizes():
    dataset = elute.read(simulate_box_behnken(), measured="Size")
    assert dataset.roles.id_column == "Run"
    assert dataset.roles.measured_features == ("Size (nm)",)
    assert dataset.group_count == 13
    assert len(set(dataset.group_index[-5:])) == 1


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("is_shuffled", [True, False])
def test_formulation_is_one_group_across_media_and_replicates(has_id, is_shuffled):
    table = pd.concat([TABLETS.assign(Medium=medium, Vessel=vessel) for medium in "AB" for vessel in (1, 2)])
    table["Absorbance"] = np.random.default_rng(0).random(len(table))
    if is_shuffled:
        table = table.sample(frac=1, random_state=0)
    dataset = elute.read(table if has_id else table.drop(columns="Formulation"))
    groups_per_formulation = pd.Series(dataset.group_index).groupby(table["Formulation"].to_numpy()).nunique()
    assert dataset.group_count == 12
    assert groups_per_formulation.max() == 1
    assert dataset.roles.features == ("Force (kN)", "HPMC (%)", "Filler", "Medium")


def test_sparse_study_column_defines_groups():
    studies = ["a", None, None, "b", None, None, "c", None, None, "d", None, None]
    dataset = elute.read(simulate_box_behnken().head(12).assign(DOI=studies))
    assert dataset.roles.group_column == "DOI"
    assert list(dataset.group_index) == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]


def test_studies_with_shared_formulation_are_merged_unless_group_is_given():
    table = simulate_box_behnken().assign(Study=list("aabbccddeeffgghhh"))
    assert elute.read(table).group_count == 7
    assert elute.read(table, group="study").group_count == 8


def test_unique_row_names_do_not_separate_replicates():
    table = simulate_box_behnken().drop(columns="Run").assign(Tube=[f"x{index}" for index in range(17)])
    dataset = elute.read(table)
    assert dataset.roles.id_column == "Tube"
    assert dataset.group_count == 13


def test_related_outcome_is_descriptor_only_on_request():
    table = simulate_box_behnken()
    table["LC"] = table["%EE"] * table["Drug (mg)"] / table["Lipid (mg)"]
    table["PDI"] = np.linspace(0.1, 0.3, 17)
    assert "LC" in elute.read(table, target="%EE").roles.ignored
    assert "PDI" in elute.read(table, target="Size (nm)").roles.ignored
    assert "LC" in elute.read(table, target="%EE", descriptor="LC").roles.features


def test_time_is_descriptor_of_scalar_target():
    roles = elute.read(simulate_box_behnken().rename(columns={"PVA (% w/v)": "Time (min)"})).roles
    assert roles.time_column is None
    assert "Time (min)" in roles.numeric_features


@pytest.mark.parametrize(
    ("header", "scale", "expected_upper_bound"),
    [("Release", 0.01, 1), ("Release", 1, 100), ("Release (%)", 0.01, 100), ("Release (mg)", 1, None)],
)
def test_read_infers_upper_bound_of_release(header, scale, expected_upper_bound):
    table = TABLETS.drop(columns="Release (%)").assign(**{header: RELEASE * scale})
    assert elute.read(table).roles.targets[0].upper_bound == expected_upper_bound


@pytest.mark.parametrize(
    ("table", "options", "expected_message"),
    [
        (TABLETS, {"target": "Relase (%)"}, r"no column 'Relase \(%\)' for `target`. Did you mean 'Release \(%\)'"),
        (TABLETS.drop(columns="Release (%)"), {}, "Name the column to predict with `target`"),
        (TABLETS.rename(columns={"Time (h)": "Aika"}), {}, "`time='Aika'`"),
        (TABLETS, {"target": "Filler"}, "'lactose' where a number is needed"),
        (TABLETS, {"target": "Release (%)", "ignore": "Release (%)"}, "cannot be both"),
        (replace_column("Release (%)", 50), {}, "is constant"),
        (replace_column("Release (%)", 100 - RELEASE), {}, "fraction remaining"),
        (replace_column("Release (%)", RELEASE.mask(RELEASE.index == 5, 850)), {}, "row 5 holds 850"),
        (
            replace_column("Release (%)", RELEASE.mask(RELEASE.index < 18, RELEASE / 100)),
            {},
            "a fraction among percentages",
        ),
        (replace_column("Release (%)", np.resize([5, 20, 30, 25, 10, 6], 72)), {}, "per interval"),
        (TABLETS.assign(Assay=RELEASE / 7), {}, "'Assay' copies the target.*`ignore='Assay'`"),
        (replace_column("Time (h)", TIME - 1), {}, "is negative"),
        (replace_column("Time (h)", TIME.mask(TIME.index == 3)), {}, "row 3 is empty"),
        (TABLETS.assign(Study="internal"), {"group": "Study"}, "only one group.*`group`"),
        (simulate_tablets(1), {}, "only one group"),
        (TABLETS, {"model": "forrest"}, "Did you mean 'forest'"),
        (TABLETS, {"level": 90}, "write 0.9"),
    ],
)
def test_train_error_states_cause_and_remedy(table, options, expected_message):
    with pytest.raises(elute.EluteError, match=expected_message):
        elute.train(table, **options)


def test_formulation_is_one_group_across_process_settings():
    dataset = elute.read(TABLETS.rename(columns={"Release (%)": "EE", "Time (h)": "Sonication"}))
    assert dataset.roles.group_column == "Formulation"
    assert dataset.group_count == 12


def test_missing_descriptor_is_filled_from_its_curve():
    table = TABLETS.copy()
    table.loc[2, "Filler"] = None
    assert elute.read(table).fingerprint == elute.read(TABLETS).fingerprint


def test_inconsistent_descriptor_within_curve_is_rejected():
    table = TABLETS.copy()
    table.loc[2, "Filler"] = "lactoze"
    with pytest.raises(elute.EluteError, match="row 2 holds 'lactoze', unlike the other rows of 'F1'"):
        elute.read(table)


def test_partly_numeric_column_is_categorical_on_request():
    table = simulate_box_behnken().assign(Grade=np.resize(["502", "504", "502H"], 17))
    with pytest.raises(elute.EluteError, match="reads it as categories"):
        elute.read(table)
    assert elute.read(table, descriptor="Grade").roles.categorical_features == ("Grade",)


@pytest.mark.parametrize("header", ["Yield (%)", "Something new"])
def test_batch_outcome_does_not_separate_replicates(header):
    table = pd.concat([simulate_box_behnken().drop(columns="Run")] * 3, ignore_index=True)
    table[header] = np.random.default_rng(0).random(51)
    assert elute.read(table).group_count == 13


def test_statistic_rows_among_vessels_are_skipped():
    table = simulate_vessels()
    statistic_tables = [table[table["Vessel"] == "1"].assign(Vessel=label) for label in ("Mean", "SD")]
    assert elute.read(pd.concat([*statistic_tables, table])).fingerprint == elute.read(table).fingerprint


def test_labels_on_first_row_apply_to_whole_block():
    table = simulate_vessels()
    study_by_formulation = dict(zip(table["Formulation"].unique(), "aabbcc", strict=True))
    table["Study"] = table["Formulation"].map(study_by_formulation)
    sparse_table = table.copy()
    sparse_table.loc[table.duplicated("Study"), "Study"] = None
    sparse_table.loc[table.duplicated(["Formulation", "pH"]), "pH"] = None
    sparse_table.loc[table.duplicated("Formulation"), ["Formulation", "HPMC (%)", "Force (kN)", "Filler"]] = None
    assert elute.read(sparse_table).fingerprint == elute.read(table).fingerprint


@pytest.mark.parametrize("header", ["S.No", "T50 (h)", "Burst release (%)", "Release at 24 h (%)"])
def test_serial_numbers_and_curve_summaries_are_ignored(header):
    table = TABLETS.copy()
    table[header] = np.arange(len(table)) if header == "S.No" else table["Force (kN)"] ** 2 % 7
    assert elute.read(table).fingerprint == elute.read(TABLETS).fingerprint
