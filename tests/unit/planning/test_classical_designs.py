"""Size, orthogonality and coverage of the designs for a first batch."""

import numpy as np
import pytest

import elute


def make_coded_factors(factor_count):
    return [f"{name}=-1..1 step 0.001" for name in "ABCDEFG"[:factor_count]]


# The published numbers of runs, each with three center points.
@pytest.mark.parametrize(
    ("design", "factor_count", "expected_run_count"),
    [
        ("factorial", 3, 11),
        ("ccd", 3, 17),
        ("box-behnken", 3, 15),
        ("box-behnken", 4, 27),
        ("box-behnken", 6, 51),
        ("box-behnken", 7, 59),
    ],
)
def test_design_is_orthogonal_and_has_published_size(design, factor_count, expected_run_count):
    points = elute.suggest(factor=make_coded_factors(factor_count), design=design).table.drop(columns="Run").to_numpy()
    assert len(points) == expected_run_count
    np.testing.assert_allclose(points.T @ points, np.eye(factor_count) * (points[:, 0] ** 2).sum(), atol=1e-9)


def test_space_filling_design_covers_each_range():
    table = elute.suggest(factor=[*make_coded_factors(3), "Lipid=DPPC,DSPC"], n=10).table
    assert table["Lipid"].value_counts().tolist() == [5, 5]
    assert np.diff(np.sort(table[["A", "B", "C"]], axis=0), axis=0).max() < 0.4


@pytest.mark.parametrize("design", ["mixture", "space-filling"])
def test_mixture_meets_total_within_ranges(design):
    factors = ["Oil=10..40 step 5", "Water=30..80"]
    table = elute.suggest(factor=factors, mixture="Oil+Soap+Water=100", design=design).table
    np.testing.assert_allclose(table[["Oil", "Soap", "Water"]].sum(axis=1), 100)
    assert table["Oil"].isin(range(10, 41, 5)).all()
    assert table["Water"].between(30, 80).all()
