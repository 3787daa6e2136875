"""Curves along which the medium changes, and curves that decrease."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.reading.builders.query import read_given, read_query

TIMES = np.array([0.5, 1, 2, 3, 4, 8])
STAGED = [1.2, 1.2, 1.2, 6.8, 6.8, 6.8]
BUFFER = [6.8] * 6
ACID = [1.2] * 6


def make_table(*curves):
    """Return a long table of simulated `curves`, each a formulation number and its pH at `TIMES`."""
    return pd.concat(
        [
            pd.DataFrame(
                {
                    "Formulation": f"F{number}",
                    "Polymer": 10.0 * number,
                    "pH": media,
                    "Time (h)": TIMES,
                    "Release (%)": (-100 * np.expm1(-TIMES / (2 + number))).round(1),
                }
            )
            for number, media in curves
        ],
        ignore_index=True,
    )


MIXED = make_table((1, STAGED), (2, BUFFER), (3, BUFFER), (4, ACID), (5, BUFFER))


@pytest.mark.parametrize(
    "table",
    [
        MIXED,
        MIXED.sample(frac=1, random_state=0),
        MIXED.drop(columns="Formulation"),
        MIXED.assign(Stage=MIXED["pH"].map({1.2: "acid", 6.8: "buffer"}), Temperature=37),
    ],
)
def test_read_keeps_staged_curve_whole(table):
    dataset = elute.read(table)

    assert np.bincount(dataset.curve_index).tolist() == [6] * 5
    assert sorted(dataset.curve_table["pH"]) == ["1.2", "1.2 then 6.8", "6.8", "6.8", "6.8"]


def test_output_of_release_keeps_staged_curve_whole():
    readings = MIXED.rename(columns={"Release (%)": "Concentration (µg/mL)"})
    table = elute.release(readings, volume=1000, withdrawn=0, dose=100).table

    assert sorted(elute.read(table).curve_table["pH"]) == ["1.2", "1.2 then 6.8", "6.8", "6.8", "6.8"]


def test_staged_and_constant_tests_of_one_formulation_stay_apart():
    table = make_table((1, STAGED), (1, BUFFER), (1, ACID), (2, BUFFER), (3, BUFFER))

    assert np.bincount(elute.read(table).curve_index).tolist() == [6] * 5
    assert np.bincount(elute.fit(table, law="first-order").profiles.curve_index).tolist() == [6] * 5


def test_read_does_not_join_parallel_tests_that_are_sorted_by_time():
    table = make_table(*[(number, media) for number in (1, 2, 3) for media in (ACID, BUFFER)])
    dataset = elute.read(table.sort_values(["Formulation", "Time (h)"]))

    assert "pH" in dataset.roles.numeric_features
    assert np.bincount(dataset.curve_index).tolist() == [6] * 6


def test_read_does_not_join_test_that_starts_again():
    table = MIXED.copy()
    table.loc[:5, "Release (%)"] = [50, 80, 95, 10, 20, 40]

    assert elute.read(table).curve_index.max() + 1 == 6


def test_compare_pairs_staged_curves_with_each_other():
    table = make_table((1, STAGED), (1, BUFFER), (2, STAGED), (2, BUFFER)).drop(columns="Polymer")
    result = elute.compare(table, reference="F1", times="all")

    assert result["n_points"].tolist() == [6, 6]
    assert sorted(result["condition"]) == ["pH 1.2 then 6.8", "pH 6.8"]


@pytest.mark.parametrize(("first_media", "expected_value"), [(STAGED, "1.2 then 6.8"), (ACID, 6.8)])
def test_query_keeps_staged_curve_whole(first_media, expected_value):
    roles = elute.read(make_table((1, first_media), (2, BUFFER), (3, BUFFER))).roles
    dataset = read_query(make_table((4, STAGED)), roles).dataset

    assert dataset.curve_table["pH"].tolist() == [expected_value]


def test_given_points_of_first_stage_belong_to_staged_curve():
    roles = elute.read(MIXED).roles
    table = make_table((6, STAGED))

    given = read_given(table.iloc[:2], roles, read_query(table, roles).dataset)

    assert given.table["pH"].tolist() == ["1.2 then 6.8"] * 2


@pytest.mark.parametrize(
    ("header", "values", "is_accepted"),
    [
        ("Release (%)", [40, 70, 85, 60, 40, 30], True),
        ("Dissolved (%)", [4, 9, 15, 10, 6, 4], True),
        ("Release (%)", [10, 25, 20, 12, 8, 5], False),
        ("Release (%)", [93, 94, 80, 60, 40, 20], False),
        ("Dissolved per interval (mg)", [4, 9, 15, 10, 6, 4], False),
    ],
)
def test_read_separates_precipitation_from_non_cumulative_values(header, values, is_accepted):
    table = make_table((1, BUFFER), (2, BUFFER), (3, BUFFER)).drop(columns="Release (%)")
    table[header] = np.outer([0.9, 1, 1.05], values).ravel()

    if is_accepted:
        assert elute.read(table).table[header].tolist() == pytest.approx(table[header].tolist())
    else:
        with pytest.raises(elute.EluteError, match="does not rise from zero"):
            elute.read(table)
