"""The public data sets, read without options and trained on one seed. benchmarks/ measures accuracy in detail."""

from dataclasses import dataclass

import pytest

import elute

pytestmark = [pytest.mark.real_data, pytest.mark.slow]


@dataclass(frozen=True, kw_only=True)
class ExpectedTraining:
    """The inferred column roles of a data set, and whether the model beats the baseline for each target."""

    beats_baseline: dict[str, bool]
    id_column: str | None
    group_column: str | None
    column_count: int
    # Limit of the model's MAE over the baseline's. Shrinkage keeps it near 1 even if the descriptors do not help.
    max_mae_ratio: float = 1.02


EXPECTED_BY_PATH = {
    "injectables/Dataset_14_feat.xlsx": ExpectedTraining(
        beats_baseline={"Release": True}, id_column="Experimental_index", group_column="DP_Group", column_count=13
    ),
    "coatings/release.csv": ExpectedTraining(
        beats_baseline={"release": False},
        id_column=None,
        group_column=None,
        column_count=3,
        max_mae_ratio=1.05,  # Measured: 1.034 with seed 0.
    ),
    "nanoparticles/formulations.csv": ExpectedTraining(
        beats_baseline={"EE": False, "LC": True}, id_column=None, group_column="reference", column_count=20
    ),
}


@pytest.mark.parametrize("relative_path", EXPECTED_BY_PATH)
def test_train_infers_roles_and_calibrates_intervals(relative_path, shared):
    expected = EXPECTED_BY_PATH[relative_path]
    training = elute.train(shared / relative_path)
    roles = training.dataset.roles
    assert list(training.targets) == list(expected.beats_baseline)
    assert roles.id_column == expected.id_column
    assert roles.group_column == expected.group_column
    assert len(roles.source_columns) == expected.column_count
    for target_name, validation in training.targets.items():
        assert validation.beats_baseline == expected.beats_baseline[target_name]
        assert validation.scores.mae < expected.max_mae_ratio * validation.baseline.mae
        assert 0.85 < validation.intervals.coverage < 0.96
        assert validation.intervals.interval_score < validation.intervals.constant_width_interval_score
    assert elute.predict(training, shared / relative_path)["in_domain"].all()


def test_read_infers_roles_of_liposome_table(shared):
    roles = elute.read(shared / "liposomes" / "release.csv").roles
    assert [target.name for target in roles.targets] == ["release_percent"]
    assert roles.id_column == "IVR_ID"
    assert roles.group_column == "formulation_ID"
    assert len(roles.source_columns) == 11


def test_read_does_not_split_curves_whose_descriptors_differ_in_last_digit(shared):
    dataset = elute.read(shared / "injectables" / "Dataset_17_feat.xlsx")
    assert len(dataset.curve_table) == 181


def test_read_parses_workbook_with_two_header_rows_and_standard_deviations(shared):
    dataset = elute.read(shared / "lab-files" / "liposome_EE.xlsx")
    assert list(dataset.table["EE (%)"][:6]) == [40, 37, 28, 21, 27.9, 91.47]
    assert dataset.roles.id_column == "Sr. no."
