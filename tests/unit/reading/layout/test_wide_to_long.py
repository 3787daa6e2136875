"""Tests that long and wide layouts of the same readings give the same curves."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import elute
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows
from tests.support.layouts import (
    READINGS,
    STATISTIC_ROWS,
    TIME_ROWS,
    TIMES,
    VESSELS,
    build_expected_curves,
    build_time_rows,
    build_vessel_rows,
    read_curves,
)
from tests.support.tables import simulate_tablets

LONG_ROWS = [
    [product, vessel, time, value]
    for product, vessel, readings in VESSELS
    for time, value in zip(TIMES, readings, strict=True)
]
VESSEL_HEADERS = [f"{product}_{vessel}" for product, vessel, _ in VESSELS]
VESSEL_ROWS = [[product, vessel, *readings] for product, vessel, readings in VESSELS]
TIME_HEADERS = [f"{time} min" for time in TIMES]

LONG_LAYOUTS = {
    "long": [["Product", "Vessel", "Time (min)", "% dissolved"], *LONG_ROWS],
    "long, shuffled": [["Product", "Vessel", "t/min", "%CDR"], *sorted(LONG_ROWS, key=lambda row: row[3] * 7 % 5)],
    "long, no vessel column": [
        ["Batch", "Time (min)", "Q (%)"],
        *([product, time, value] for product, _, time, value in sorted(LONG_ROWS, key=lambda row: row[2])),
    ],
    "long, names on first rows": [
        ["Product", "Vessel", "Time (min)", "Cum. % drug release"],
        *(
            [product if (vessel, time) == (1, 5) else "", vessel if time == 5 else "", time, value]
            for product, vessel, time, value in LONG_ROWS
        ),
    ],
    "long, serial numbers and an absorbance": [
        ["Sr. no.", "Type", "Tablet", "Time (min)", "Absorbance", "Release (%)"],
        *(
            [serial_number, product, vessel, time, round(value / 130, 4), value]
            for serial_number, (product, vessel, time, value) in enumerate(LONG_ROWS, 1)
        ),
    ],
    "long, one column of names": [
        ["Sample", "Time (min)", "Release"],
        *([f"{product} {vessel}", time, value] for product, vessel, time, value in LONG_ROWS),
    ],
    "long, times with units": [
        ["Product", "Vessel", "Time", "Release"],
        *([product, vessel, f"{time} min", value] for product, vessel, time, value in LONG_ROWS),
    ],
}
CURVE_COLUMN_LAYOUTS = {
    "curve columns": [["Table 2. Dissolution"], [], ["Time (min)", *VESSEL_HEADERS], *TIME_ROWS, [], ["n = 3"]],
    "curve columns, two-row header": [
        ["Time", "Ref", "", "", "Test", "", ""],
        ["(min)", "V1", "V2", "V3", "V1", "V2", "V3"],
        *TIME_ROWS,
    ],
    "curve columns, numbered": [["", "Ref", "", "", "Test", "", ""], ["Time (min)", 1, 2, 3, 1, 2, 3], *TIME_ROWS],
    "curve columns, numbered below the time": [
        ["Time (min)", "Ref", "", "", "Test", "", ""],
        ["", 1, 2, 3, 1, 2, 3],
        *TIME_ROWS,
    ],
    "curve columns, repeated names": [["Time (min)", *(product for product, _, _ in VESSELS)], *TIME_ROWS],
    "curve columns, with statistics": [
        ["Product", "Time (min)", "Vessel 1", "Vessel 2", "Vessel 3", "Mean", "SD", "%RSD"],
        *(
            [product if row[0] == 5 else "", *row, np.mean(row[1:]).round(2), 1.1, 4.4]
            for product in READINGS
            for row in build_time_rows(product)
        ),
    ],
    "curve columns, unnamed replicates": [["Time (min)", "Ref", "", "", "Test"], *TIME_ROWS],
    "curve columns, time last": [[*VESSEL_HEADERS, "Time (min)"], *([*row[1:], row[0]] for row in TIME_ROWS)],
    "curve columns, time on first rows": [
        ["Time (min)", "Ref", "Test"],
        *([row[0] if vessel == 1 else "", row[vessel], row[vessel + 3]] for row in TIME_ROWS for vessel in (1, 2, 3)),
    ],
    "curve columns, with other rows": [
        ["Time (min)", *VESSEL_HEADERS],
        ["Tablet weight (mg)", *[250.5] * 6],
        *TIME_ROWS,
        ["T50 (min)", *[12.5] * 6],
    ],
    "curve columns, with a mean in another language": [
        ["Product", "Time (min)", "V1", "V2", "V3", "Ortalama"],
        *(
            [product, *row, float(np.mean(row[1:]).round(1))]
            for product in READINGS
            for row in build_time_rows(product)
        ),
    ],
    "curve columns, side by side": [
        ["Ref", "", "", "", "", "Test"],
        ["Time (min)", "V1", "V2", "V3", "", "Time (min)", "V1", "V2", "V3"],
        *([*left, "", *right] for left, right in zip(build_time_rows("Ref"), build_time_rows("Test"), strict=True)),
    ],
    "curve columns, stacked": [
        ["Study 12"],
        [],
        *(
            row
            for product in READINGS
            for row in ([product], ["Time (min)", "U1", "U2", "U3"], *build_time_rows(product), [])
        ),
    ],
}
TIME_HEADER_LAYOUTS = {
    "time headers, no unit": [["type", "tablet", *(f"t.{time}" for time in TIMES)], *VESSEL_ROWS],
    "time headers, with units": [
        ["Sample", *TIME_HEADERS],
        *([f"{product}-{vessel}", *readings] for product, vessel, readings in VESSELS),
    ],
    "time headers, with weights and a limit": [
        ["Product", "Vessel", "Weight (mg)", *TIME_HEADERS],
        *([product, vessel, 250 + vessel, *readings] for product, vessel, readings in VESSELS),
        ["Test", "Specification", "", 10, 30, 50, 80],
    ],
    "time headers, with statistics": [
        ["Product", "Vessel", *(f"Release at {time} min (%)" for time in TIMES)],
        *(
            [product if row[0] == "V1" else "", *row]
            for product in READINGS
            for row in [*build_vessel_rows(product), *STATISTIC_ROWS]
        ),
    ],
    "time headers, under a heading": [["Lot", "Unit", "Time (min)"], ["", "", *TIMES], *VESSEL_ROWS],
    "time headers, stacked": [
        row
        for product in READINGS
        for row in ([product], ["Time (min)", *TIMES], *build_vessel_rows(product, "Vessel {}"), *STATISTIC_ROWS, [])
    ],
    "time headers, in sections": [
        ["Vessel", *TIME_HEADERS],
        *(row for product in READINGS for row in ([product], *build_vessel_rows(product))),
    ],
    "time headers, products side by side": [
        ["", "Ref", "", "", "", "Test"],
        ["Vessel", *TIME_HEADERS, *TIME_HEADERS],
        *([*left, *right[1:]] for left, right in zip(build_vessel_rows("Ref"), build_vessel_rows("Test"), strict=True)),
    ],
}
LAYOUTS = LONG_LAYOUTS | CURVE_COLUMN_LAYOUTS | TIME_HEADER_LAYOUTS

LABEL_CELLS = ["Time", "Time (h)", "F1", "V2", "Mean", "SD", "Release", "5 min"]
VALUE_CELLS = ["ND", "", "0", "1", "2", "7.5", "40", "1:10"]


@pytest.mark.parametrize(("suffix", "separator"), [("csv", ","), ("csv", ";"), ("xlsx", "")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_same_curves(layout, suffix, separator, tmp_path):
    path = write_rows(tmp_path / f"test.{suffix}", LAYOUTS[layout], separator)
    expected_unit = None if layout == "time headers, no unit" else "min"
    assert read_curves(path) == {product: build_expected_curves(product) for product in READINGS}
    assert read_profiles(path, {}).time_unit == expected_unit


def test_means_keep_their_spreads_and_separate_times(tmp_path):
    rows = [
        ["Initial", "", "", "3 months 40 °C", "", ""],
        ["Time (h)", "Mean", "SD", "Time (min)", "Mean", "SD"],
        [1, 20.5, 1.5, 30, 11.5, 0.5],
        [2, 40.5, 2.5, 90, 30.5, 1.5],
        [4, 70.5, 3.5, "", "", ""],
    ]
    profiles = read_profiles(write_rows(tmp_path / "stability.xlsx", rows), {})
    assert profiles.table.to_numpy().tolist() == [
        *(["Initial", *row[:3]] for row in rows[2:]),
        ["3 months 40 °C", 0.5, 11.5, 0.5],
        ["3 months 40 °C", 1.5, 30.5, 1.5],
    ]


def test_formulation_names_are_not_read_as_keywords(tmp_path):
    names = [
        "Medium",
        "CUR-SD",
        "CV solution",
        "PLGA",
        "Pure drug",
        "SD",
        "Test 1",
        "Test 2",
        "Sustained release",
        "Reference",
    ]
    rows = [
        ["Time (h)", "F1", "F2 (%)", *names],
        *([time, *(f"{10.5 * time + column} ± 1.2" for column in range(12))] for time in (1, 2, 3, 4)),
        ["f2", 55],
    ]
    profiles = read_profiles(write_rows(tmp_path / "table.csv", rows), {})
    assert list(profiles.curves.ids) == ["F1", "F2", *names]
    assert set(profiles.sd) == {1.2}


def test_error_names_original_address_of_reshaped_cell(tmp_path):
    sheets = {product: [["Lot 7"], ["Vessel", *TIMES], *build_vessel_rows(product)] for product in READINGS}
    sheets["Test"][3][2] = "3b.5"
    expected_message = r"lots.xlsx, sheet 'Test', cell C4 \(column '10'\) holds '3b.5'.*number"
    with pytest.raises(elute.EluteError, match=expected_message):
        elute.fit(write_rows(tmp_path / "lots.xlsx", sheets))


def test_read_joins_descriptors_to_wide_tables(tmp_path):
    long_table = simulate_tablets(6)
    recipes = long_table.iloc[:, :4].drop_duplicates()
    release = long_table.pivot(index="Formulation", columns="Time (h)", values="Release (%)")
    time_header_table = recipes.join(release.rename(columns="{:g} h (%)".format), on="Formulation")
    with pd.ExcelWriter(tmp_path / "study.xlsx") as writer:
        recipes.to_excel(writer, sheet_name="Recipes", index=False)
        release.T.add_suffix(" (%)").to_excel(writer, sheet_name="Release")
    expected = elute.read(long_table).table
    for source in (time_header_table, tmp_path / "study.xlsx"):
        pd.testing.assert_frame_equal(elute.read(source).table[long_table.columns], expected)


@pytest.mark.slow
def test_predict_accepts_wide_given_table():
    training_table = simulate_tablets(6)
    model = elute.train(training_table, model="knn")
    wide_given = pd.DataFrame({"Time": ["30 min", "1 h"], "F1": [5.5, 9.5], "F2": [40.5, 60.5]})
    long_given = pd.DataFrame(
        {"Formulation": ["F1", "F1", "F2", "F2"], "Time (h)": [0.5, 1, 0.5, 1], "Release (%)": [5.5, 9.5, 40.5, 60.5]}
    )
    actual = elute.predict(model, training_table, given=wide_given).table
    expected = elute.predict(model, training_table, given=long_given).table
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.slow
def test_predict_rejects_given_fractions_for_model_in_percent():
    training_table = simulate_tablets(5)
    model = elute.train(training_table, model="knn")
    fractions = pd.DataFrame({"Time (h)": [0.5, 1], "F1": [0.2, 0.3], "F2": [0.4, 0.6]})
    with pytest.raises(elute.EluteError, match="the model's are percentages"):
        elute.predict(model, training_table, given=fractions)


@pytest.mark.parametrize(
    "headers",
    [
        ["X1", "X2", "X3"],
        ["T25", "T50", "T90"],
        ["D10", "D50", "D90"],
        ["Time (min)", "Speed", "Lipid"],
        ["Time (min)", "X1", "X2"],
    ],
)
def test_batch_table_is_not_read_as_curves(headers):
    increasing_rows = np.sort(np.random.default_rng(0).uniform(1, 50, (9, 3))).round(1)
    table = pd.DataFrame(increasing_rows, columns=headers).assign(EE=[61, 48, 77, 52, 70, 66, 58, 81, 55])
    assert elute.read(table).roles.time_column is None


def build_layout_rows(layout, times, values_by_name):
    """Return the rows of a table in `layout` with the curves `values_by_name` at `times`."""
    if layout == "curve columns":
        return [["Time (min)", *values_by_name], *map(list, zip(times, *values_by_name.values(), strict=True))]
    if layout == "time headers":
        return [["Formulation", *times], *([name, *values] for name, values in values_by_name.items())]
    rows = [["Formulation", "Time (min)", "Release"]]
    for name, values in values_by_name.items():
        rows.extend([name, time, value] for time, value in zip(times, values, strict=True))
    return rows


@pytest.mark.slow
@given(
    times=st.lists(st.integers(1, 4_000), min_size=3, max_size=7, unique=True).map(sorted),
    curve_count=st.integers(2, 5),
    layout=st.sampled_from(["long", "curve columns", "time headers"]),
    separator=st.sampled_from([",", ";", "\t"]),
    indent=st.integers(0, 2),
    title_rows=st.sampled_from([[], [["Release of lot 12"]], [["Analyst", "AB"], []]]),
    seed=st.integers(0, 99),
)
def test_random_curves_round_trip(times, curve_count, layout, separator, indent, title_rows, seed, tmp_path_factory):
    readings = np.sort(np.random.default_rng(seed).uniform(12, 104, (curve_count, len(times))).round(2))
    values_by_name = {f"F{number}": values for number, values in enumerate(readings.tolist(), 1)}
    indented_rows = [[""] * indent + row for row in build_layout_rows(layout, times, values_by_name)]
    path = write_rows(tmp_path_factory.mktemp("curves") / "curves.csv", [*title_rows, *indented_rows], separator)
    expected = {name: [list(zip(times, values, strict=True))] for name, values in values_by_name.items()}
    assert read_curves(path) == expected


@pytest.mark.slow
@given(rows=st.lists(st.lists(st.sampled_from(LABEL_CELLS + VALUE_CELLS), max_size=5), max_size=7))
def test_random_grid_is_read_or_rejected_with_message(tmp_path_factory, rows):
    path = write_rows(tmp_path_factory.mktemp("grid") / "grid.csv", rows)
    try:
        profiles = read_profiles(path, {})
    except elute.EluteError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert (np.diff(profiles.curve_index) >= 0).all()
        assert len(set(profiles.curves.ids)) == len(profiles.curves)
        assert len(profiles.curves) == profiles.curve_index.max() + 1


def test_table_with_only_statistics_is_rejected(tmp_path):
    rows = [["", "RSD"], ["Lot", *TIME_HEADERS], ["A", 5.1, 4.1, 3.1, 2.1], ["B", 5.2, 4.2, 3.2, 2.2]]
    with pytest.raises(elute.EluteError, match="were read as statistics"):
        read_profiles(write_rows(tmp_path / "spread.csv", rows), {})
