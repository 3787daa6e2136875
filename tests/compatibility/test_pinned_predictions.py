"""Numerical results for fixed seeds, compared with the values in `pinned_predictions.json`.

After a deliberate change to the numerics, regenerate the affected cases from the repository root:

    python -m tests.compatibility.test_pinned_predictions [CASE_NAME_PREFIX ...]
"""

import os
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import elute
from tests.support.pinned_cases import (
    CASES,
    UNDOCUMENTED_OBJECTS,
    iterate_json_leaves,
    read_first_week,
    read_new_studies,
    read_pins,
    read_table,
    run_case,
    select_scalar_rows,
    write_pins,
)

PINS_PATH = Path(__file__).with_name("pinned_predictions.json")
RELATIVE_TOLERANCE = 1e-6
# Residuals of exact fits are rounding noise, which no relative tolerance can match.
ABSOLUTE_TOLERANCE = 1e-9
# Longer arrays are stored as a subsample and a checksum, to keep the file small.
MAX_STORED_VALUES = 12
SAMPLE_COUNT = 20

# Key in the pins -> column of `held_out`.
HELD_OUT_COLUMNS = {"predicted": "predicted", "lower": "lower", "upper": "upper", "baseline": "baseline"}

SAMPLE_CASES = {
    "sample_curves": lambda: run_case("train_curves").model.sample(read_new_studies(), SAMPLE_COUNT, seed=4),
    "sample_forecast": lambda: run_case("train_curves").model.sample(
        read_new_studies(), SAMPLE_COUNT, given=read_first_week()
    ),
    "sample_scalars": lambda: run_case("train_scalars").model.sample(
        select_scalar_rows(read_new_studies()), SAMPLE_COUNT
    ),
    "sample_mass_balance": lambda: run_case("train_mass_balance").model.sample(
        read_table("carriers").head(5), SAMPLE_COUNT
    ),
    "sample_pulsed": lambda: run_case("train_pulsed").model.sample(
        read_table("pulsed")[["Power (mW/cm²)"]].head(1), SAMPLE_COUNT, times=[10, 35, 120]
    ),
}
CASE_NAMES = [*CASES, *SAMPLE_CASES]


def collect_json_numbers(document):
    """Group the numeric leaves of the JSON `document` by path, with NaN for null."""
    numbers_by_path = defaultdict(list)
    for path, leaf in iterate_json_leaves(document):
        if leaf is None:
            numbers_by_path[path].append(np.nan)
        elif isinstance(leaf, int | float):
            numbers_by_path[path].append(leaf)
    arrays = {}
    for path, numbers in numbers_by_path.items():
        if path.split(".")[0] == "roles" or np.isnan(numbers).all():
            continue
        # The order of undocumented keys may change with their names.
        arrays[path] = np.sort(numbers) if path.endswith(UNDOCUMENTED_OBJECTS) else numbers
    return arrays


def collect_arrays(case_name):
    """Run the case `case_name`, and return its numerical outputs by key."""
    if case_name in SAMPLE_CASES:
        return SAMPLE_CASES[case_name]()
    result = run_case(case_name)
    arrays = collect_json_numbers(result.to_dict())
    if isinstance(result, elute.Release | elute.Trace | elute.Suggestion | elute.Design):
        for column, values in result.table.select_dtypes("number").items():
            arrays[f"table.{column}"] = values
    if hasattr(result, "model") and hasattr(result, "targets"):
        for target_name, validation in result.targets.items():
            for key, column in HELD_OUT_COLUMNS.items():
                arrays[f"held_out.{target_name}.{key}"] = validation.held_out[column]
    return arrays


def summarize_array(array):
    """Return `array` as a flat list; if it is long, evenly spaced values, its size and a checksum."""
    values = np.asarray(array, dtype=float).ravel()
    if values.size <= MAX_STORED_VALUES:
        return values.tolist()
    indices = np.linspace(0, values.size - 1, MAX_STORED_VALUES).round().astype(int)
    # Weights that depend on the index make the checksum sensitive to the order.
    checksum = np.nansum(np.abs(values) * np.linspace(1, 2, values.size))
    return [*values[indices].tolist(), values.size, float(checksum)]


@pytest.mark.slow
@pytest.mark.parametrize("case_name", CASE_NAMES)
def test_result_matches_pinned_values(case_name):
    actual = collect_arrays(case_name)
    for key, expected in read_pins(PINS_PATH)[case_name].items():
        assert key in actual
        np.testing.assert_allclose(
            summarize_array(actual[key]),
            np.array(expected, dtype=float),
            rtol=RELATIVE_TOLERANCE,
            atol=ABSOLUTE_TOLERANCE,
            err_msg=f"{case_name}: {key}",
        )


def regenerate_pins(prefixes):
    """Overwrite the pins of the cases whose names start with one of `prefixes`, or of all cases if it is empty."""
    pins = read_pins(PINS_PATH) if PINS_PATH.exists() else {}
    for case_name in CASE_NAMES:
        if prefixes and not case_name.startswith(tuple(prefixes)):
            continue
        pins[case_name] = {
            key: [None if np.isnan(value) else float(f"{value:.9g}") for value in summarize_array(array)]
            for key, array in collect_arrays(case_name).items()
        }
    write_pins(PINS_PATH, {case_name: pins[case_name] for case_name in CASE_NAMES if case_name in pins})


if __name__ == "__main__":
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    regenerate_pins(sys.argv[1:])
