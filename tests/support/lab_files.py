"""Simulated input files for common tasks, in the layouts that formulation scientists use."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import openpyxl
import pandas as pd

VESSEL_COUNT = 12
DISSOLUTION_MINUTES = np.array([10, 15, 20, 30, 45, 60])
DISSOLUTION_HEADERS = [f"{minutes} min" for minutes in DISSOLUTION_MINUTES]
REFERENCE_SCALE_MINUTES = 19
DAYS_BY_TIME_LABEL = {
    "1 h": 1 / 24,
    "6 h": 0.25,
    "Day 1": 1,
    "Day 3": 3,
    "Day 7": 7,
    "2 wk": 14,
    "4 wk": 28,
    "6 wk": 42,
    "9 wk": 63,
}

# Tab-separated, as Excel copies cells to the clipboard.
ABSORBANCE_CELLS = "Time (h)\tAbsorbance\tDilution factor\n1\t0.21\t1\n2\t0.41\t1\n4\t0.31\t2\n8\t0.21\t4\n"
# Three time points, with decimal commas and values below the limit of quantification.
COLON_RELEASE_CSV = "Time (h);Coated;Thick coat\n2;ND;<LOQ\n5;12,5;<LOQ\n24;91,0;64,2\n"


def write_workbook(
    path: str, rows_by_sheet: Mapping[str, Iterable[Sequence]], merged_ranges: Sequence[str] = ()
) -> str:
    """Write `rows_by_sheet` to `path`, with `merged_ranges` merged in every sheet, and return `path`."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
        for cell_range in merged_ranges:
            sheet.merge_cells(cell_range)
    workbook.save(path)
    return path


def simulate_vessels(scale_minutes: float, log_scale_sd: float = 0.03, seed: int = 0) -> np.ndarray:
    """Return Weibull release in percent, of shape (vessel, time), with log-normal scales around `scale_minutes`."""
    rng = np.random.default_rng(seed)
    vessel_scales = scale_minutes * np.exp(rng.normal(0, log_scale_sd, VESSEL_COUNT))
    return (103 * -np.expm1(-((DISSOLUTION_MINUTES[:, None] / vessel_scales) ** 1.2))).round(1).T


def write_published_table(path: str) -> str:
    """Write ten first-order profiles to `path` as "mean ± SD", with rate constants of 0.10, 0.12, … per hour."""
    names = [*(f"F{number}" for number in range(1, 10)), "Marketed"]
    rate_constants = 0.1 + 0.02 * np.arange(len(names))
    rows = [["Table 3. Simulated release"], ["Time (h)", *names]]
    for hours in (0.5, 1, 2, 4, 6, 8, 12):
        rows.append([hours, *(f"{release:.1f} ± 1.2" for release in 100 * -np.expm1(-rate_constants * hours))])
    rows.append(["n = 3"])
    return write_workbook(path, {"Release": rows})


def write_three_media(path: str) -> str:
    """Write a sheet for each lot and medium to `path`. The test lot is dissimilar only at pH 6.8."""
    scale_ratio_by_medium = {"pH 1.2": 1.03, "pH 4.5": 1.05, "pH 6.8": 1.7}
    rows_by_sheet = {}
    for medium_index, (medium, scale_ratio) in enumerate(scale_ratio_by_medium.items()):
        scale_by_lot = {"Reference": REFERENCE_SCALE_MINUTES, "Test": REFERENCE_SCALE_MINUTES * scale_ratio}
        for lot, scale_minutes in scale_by_lot.items():
            release = simulate_vessels(scale_minutes, seed=medium_index + len(lot))
            mean = release.mean(axis=0)
            sd = release.std(axis=0, ddof=1)
            rows_by_sheet[f"{lot} {medium}"] = [
                ["Vessel", *DISSOLUTION_HEADERS],
                *([vessel, *values] for vessel, values in enumerate(release, 1)),
                ["Mean", *mean],
                ["SD", *sd],
                ["%RSD", *(100 * sd / mean)],
            ]
    return write_workbook(path, rows_by_sheet)


def write_variable_lots(path: str) -> str:
    """Write two lots that are too variable for plain f2 to `path`. One vessel has a remark."""
    rows = [["Lot", "Vessel", *DISSOLUTION_HEADERS, "Remark"]]
    for seed, lot in enumerate(["Reference", "Test"]):
        release = simulate_vessels(REFERENCE_SCALE_MINUTES, log_scale_sd=0.25, seed=seed)
        for vessel, values in enumerate(release, 1):
            remark = "air bubble" if (lot, vessel) == ("Test", 4) else None
            rows.append([lot, vessel, *values, remark])
    return write_workbook(path, {"Lots": rows})


def write_stability_profiles(path: str) -> str:
    """Write two mean profiles with different sampling times to `path`, side by side under merged headers."""
    rows = [
        ["Initial", None, "6 months", None],
        ["Time (min)", "Mean", "Time (min)", "Mean"],
        [5, 21, 5, 18],
        [10, 42, 10, 37],
        [15, 60, 20, 66],
        [30, 84, 30, 80],
        [45, 96, 60, 97],
    ]
    return write_workbook(path, {"Pull": rows}, merged_ranges=["A1:B1", "C1:D1"])


def simulate_depot_concentrations() -> pd.DataFrame:
    """Return the concentrations of six batches with a dose of 1 mg, in 2 mL of medium that is replaced completely."""
    full_dose_concentration = 500  # µg/mL
    days = np.array(list(DAYS_BY_TIME_LABEL.values()))
    formulations = np.random.default_rng(0).uniform([15, 5], [60, 20], (6, 2)).round()
    rows = []
    for number, (molecular_weight, loading) in enumerate(formulations, 1):
        burst_fraction = loading / 100 * -np.expm1(-3 * days)
        erosion_fraction = 0.75 * -np.expm1(-((days / (15 + 0.5 * molecular_weight)) ** 3))
        concentrations = np.diff(burst_fraction + erosion_fraction, prepend=0) * full_dose_concentration
        for time_label, concentration in zip(DAYS_BY_TIME_LABEL, concentrations.round(3), strict=True):
            rows.append((f"D{number}", molecular_weight, loading, time_label, concentration))
    return pd.DataFrame(rows, columns=["Batch", "MW (kDa)", "Drug fed (%)", "Time", "Concentration (µg/mL)"])
