"""One simulated dissolution test, with two products of three vessels each, for tests of table layouts."""

from collections import defaultdict

from elute.reading.builders.profiles import read_profiles

TIMES = [5, 10, 20, 45]
# For each product, one list of readings for each vessel.
READINGS = {
    "Ref": [[20.5, 41.5, 66.5, 90.5], [22.5, 43.5, 68.5, 92.5], [21.5, 40.5, 64.5, 94.5]],
    "Test": [[15.5, 33.5, 58.5, 86.5], [17.5, 36.5, 60.5, 88.5], [14.5, 31.5, 57.5, 85.5]],
}
# (product, vessel number, readings) for all six vessels.
VESSELS = [(product, vessel, readings) for product in READINGS for vessel, readings in enumerate(READINGS[product], 1)]
# One row for each time: the time, and the readings of all six vessels.
TIME_ROWS = [[time, *(readings[index] for _, _, readings in VESSELS)] for index, time in enumerate(TIMES)]
STATISTIC_ROWS = [["Mean", 1.5, 2.5, 3.5, 4.5], ["SD", 0.1, 0.2, 0.3, 0.4], ["%RSD", 5.1, 4.1, 3.1, 2.1]]


def build_time_rows(product):
    """Return one row for each time: the time, and the readings of the vessels of `product`."""
    return [list(row) for row in zip(TIMES, *READINGS[product], strict=True)]


def build_vessel_rows(product, label_format="V{}"):
    """Return one row for each vessel of `product`: its number in `label_format`, and its readings."""
    return [[label_format.format(vessel), *readings] for vessel, readings in enumerate(READINGS[product], 1)]


def build_expected_curves(product):
    """Return the curves of `product` in the format of `read_curves`."""
    return sorted(list(zip(TIMES, readings, strict=True)) for readings in READINGS[product])


def read_curves(source):
    """Read `source`, and return by profile name its sorted curves, each a list of (time, value) pairs."""
    profiles = read_profiles(source, {})
    curves_by_name = defaultdict(list)
    for curve_index, name in enumerate(profiles.curves.profile_names):
        row_mask = profiles.curve_index == curve_index
        curves_by_name[name].append(list(zip(profiles.time[row_mask].round(9), profiles.value[row_mask], strict=True)))
    return {name: sorted(curves) for name, curves in curves_by_name.items()}
