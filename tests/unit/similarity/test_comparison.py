"""The caveats of a comparison, on the borderline batches of Shah et al. (1998)."""

import pytest

import elute

pytestmark = [
    pytest.mark.real_data,
    pytest.mark.parametrize("file_name", ["shah1998.csv", "shah1998_units_as_columns.csv"]),
]


@pytest.mark.slow
def test_depends_on_seed_marks_verdict_that_changes_with_seed(file_name, shared):
    path = shared / "dissolution" / file_name
    assert elute.compare(path)["depends_on_seed"].tolist() == [True, False, False, False, False]
    assert len({elute.compare(path, seed=seed)["verdict"][0] for seed in range(8)}) == 2


def test_caveats_name_other_guidelines_and_rounding(file_name, shared):
    comparison = elute.compare(shared / "dissolution" / file_name).comparisons[1]
    assert comparison.evaluation.verdict == "not similar"
    assert comparison.evaluations["fda"].verdict == "similar"
    guideline_caveat, rounding_caveat = comparison.caveats
    assert guideline_caveat.startswith("It would be similar")
    assert rounding_caveat.startswith("Rounded to a whole number")
