"""`elute.forecast` beside extrapolating the best of six kinetic laws by AIC. Neither has training data.

python benchmarks/forecast_prior.py

Errors are pooled over the readings after the cutoff, as fractions of the dose, on curves with at least two readings
before it. The prior was adjusted on the development groups of the injectables and liposomes, so the other groups are
reported separately. No other set here was used for that. The gain by curve weights each curve equally.
"""

import time
import warnings
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import OptimizeWarning, curve_fit
from sets import DATA_DIRECTORY, DATASETS

import elute
from elute.core.typing import FloatArray
from elute.datasets.microspheres import RELEASE_COLUMN, TIME_COLUMN, simulate_microspheres

MIN_GIVEN_COUNT = 2
# A reading at time zero is uninformative. Times up to this tolerance count as zero.
ZERO_TIME_TOLERANCE = 1e-9
# A curve has a lag if it stays below the first fraction during the first week, and later passes the second.
LAG_FRACTIONS = (0.15, 0.5)
DAYS_PER_WEEK = 7
TIMING_REPEAT_COUNT = 5

# The six laws of Yanes et al. (2025), each with its initial parameters and their upper bounds.
LAWS: list[tuple[Callable[..., FloatArray], list[float], list[float]]] = [
    (lambda t, k: k * t, [0.1], [np.inf]),
    (lambda t, k: 1 - np.exp(-k * t), [0.1], [np.inf]),
    (lambda t, k: k * t**0.5, [0.1], [np.inf]),
    (lambda t, k, n: k * t**n, [0.1, 0.5], [np.inf, np.inf]),
    (lambda t, a, b: 1 - np.exp(-(t**b) / a), [10, 1], [300, 5]),
    (lambda t, k, a: k * t / (1 + a * t), [0.1, 0.1], [np.inf, np.inf]),
]


class Case(NamedTuple):
    """Readings with the columns ``curve``, ``unit``, ``time``, ``release``, ``is_given`` and ``is_held_out``."""

    name: str
    readings: pd.DataFrame
    kind: str | None
    time_unit: str


def standardize_table(table: pd.DataFrame, curve: str, time_column: str, release: str, dose: float) -> pd.DataFrame:
    """Return the readings of `table` after time zero under standard names, with release as a fraction of `dose`."""
    readings = pd.DataFrame(
        {
            "curve": "C" + table[curve].astype(str),
            "unit": table.get("unit", 1),
            "time": table[time_column].astype(float),
            "release": table[release] / dose,
            "is_held_out": True,
        }
    )
    return readings[readings["time"] > ZERO_TIME_TOLERANCE].dropna()


def load_literature_set(name: str, dose: float, modulus: int) -> pd.DataFrame:
    """Return the readings of `DATASETS[name]`. One in `modulus` groups is held out, by the CRC-32 of its name."""
    dataset = DATASETS[name]
    table = dataset.load_table()
    readings = standardize_table(table, str(dataset.curve), str(dataset.time), dataset.target, dose)
    return readings.assign(
        is_held_out=table[dataset.group].map(lambda group: zlib.crc32(str(group).encode()) % modulus == modulus - 1)
    )


def load_tablets() -> pd.DataFrame:
    """Return the unit-level dissolution of five published comparisons, in minutes."""
    tables = []
    for name, product_column in (("shah1998", "batch"), ("tsong1996", "type"), ("hoffelder2016", "type")):
        wide = pd.read_csv(DATA_DIRECTORY / "dissolution" / f"{name}.csv")
        wide = wide.filter(regex=r"\.\d+$").assign(product=name + wide[product_column])
        wide["unit"] = wide.groupby("product").cumcount() + 1
        table = wide.melt(["product", "unit"], var_name="time_min", value_name="dissolved_percent")
        tables.append(table.assign(time_min=table["time_min"].str.split(".").str[1]))
    tables.append(pd.read_csv(DATA_DIRECTORY / "decisions" / "polli1997_dissolution.csv"))
    chow = pd.read_csv(DATA_DIRECTORY / "decisions" / "chow1997_dissolution.csv")
    tables.append(chow.assign(time_min=60 * chow["time_h"]))
    return standardize_table(pd.concat(tables, ignore_index=True), "product", "time_min", "dissolved_percent", 100)


def split_readings(readings: pd.DataFrame, is_given: pd.Series) -> pd.DataFrame:
    """Mark the `readings` that are given, and keep the curves with enough of those and at least one other."""
    readings = readings.assign(is_given=is_given)
    given_counts = readings["time"].where(is_given).groupby(readings["curve"]).transform("nunique")
    return readings[(given_counts >= MIN_GIVEN_COUNT) & ~readings.groupby("curve")["is_given"].transform("all")]


def iterate_cases() -> Iterator[Case]:
    """Yield each data set with each amount of given data."""
    injectables = load_literature_set("injectables", dose=1, modulus=2)
    liposomes = load_literature_set("liposomes", dose=100, modulus=4)
    for days in (3, 1, 7, 14):
        readings = split_readings(injectables, injectables["time"] <= days)
        yield Case(f"injectables, {days} d", readings, "depot", "days")
    for hours in (2, 1, 6):
        yield Case(f"liposomes, {hours} h", split_readings(liposomes, liposomes["time"] <= hours), "nanocarrier", "h")

    is_first_week = injectables["time"] <= DAYS_PER_WEEK
    early_maxima = injectables["release"].where(is_first_week).groupby(injectables["curve"]).transform("max")
    maxima = injectables.groupby("curve")["release"].transform("max")
    has_lag = (early_maxima < LAG_FRACTIONS[0]) & (maxima > LAG_FRACTIONS[1])
    yield Case(
        "injectables with a lag, 7 d", split_readings(injectables[has_lag], is_first_week[has_lag]), "depot", "days"
    )

    tablets = load_tablets()
    for count in (2, 3):
        is_given = tablets.groupby("curve")["time"].rank(method="dense") <= count
        yield Case(f"tablets, {count} times", split_readings(tablets, is_given), "tablet", "min")
    table = pd.read_excel(DATA_DIRECTORY / "small-studies" / "liposome_curves.xlsx", engine="calamine")
    study = standardize_table(table, "Formulation_Number", "Time", "Release", 100)
    is_given = study["time"] <= study.groupby("curve")["time"].transform("max") / 8
    yield Case("another liposome study, first eighth", split_readings(study, is_given), "nanocarrier", "h")
    depots = standardize_table(simulate_microspheres(), "Formulation", TIME_COLUMN, RELEASE_COLUMN, 100)
    yield Case("simulated microspheres, 7 d", split_readings(depots, depots["time"] <= DAYS_PER_WEEK), "depot", "days")


def extrapolate_best_law(readings: pd.DataFrame) -> pd.Series:
    """Return the later release by curve and time from the law with the lowest AIC, limited to the dose."""
    predictions = {}
    means = readings.groupby(["curve", "time"], as_index=False).agg({"release": "mean", "is_given": "all"})
    for curve, rows in means.groupby("curve"):
        times, values, is_given = (rows[column].to_numpy() for column in ("time", "release", "is_given"))
        given_count = is_given.sum()
        candidates = []
        for equation, initial_parameters, upper_bounds in LAWS:
            if len(initial_parameters) >= given_count:
                continue
            try:
                parameters, _ = curve_fit(
                    equation, times[is_given], values[is_given], initial_parameters, bounds=(0, upper_bounds)
                )
            except RuntimeError:
                continue
            fitted = equation(times, *parameters)
            mean_square = np.mean((fitted - values)[is_given] ** 2)
            candidates.append((given_count * np.log(mean_square) + 2 * len(parameters), fitted[~is_given]))
        _, extrapolated = min(candidates, key=lambda candidate: candidate[0])
        predictions[curve] = pd.Series(np.clip(extrapolated, 0, 1), index=times[~is_given])
    return pd.concat(predictions, names=["curve", "time"])


def forecast_with_elute(case: Case, kind: str | None) -> pd.DataFrame:
    """Return ``pred``, ``lower`` and ``upper`` by curve and time. The later rows are passed with blank release."""
    readings = case.readings
    time_header = f"Time ({case.time_unit})"
    columns = {
        "Formulation": readings["curve"],
        "Replicate": readings["unit"],
        time_header: readings["time"],
        "Release (%)": 100 * readings["release"].where(readings["is_given"]),
    }
    table = elute.forecast(pd.DataFrame(columns), kind=kind).table.set_index(["Formulation", time_header])
    table = table.rename_axis(["curve", "time"]).filter(like="Release (%)_") / 100
    return table.rename(columns=lambda header: header.removeprefix("Release (%)_"))


def score_case(case: Case) -> Iterator[dict[str, object]]:
    """Yield the scores of `case` on its held-out groups and, if it has development groups, on all groups."""
    later_rows = case.readings[~case.readings["is_given"]]
    later = later_rows.groupby(["curve", "time"]).agg({"release": "mean", "is_held_out": "all"})
    measured = later["release"]
    errors = pd.DataFrame({"best law": (extrapolate_best_law(case.readings).loc[later.index] - measured).abs()})
    for prefix, kind in (("", None), ("kind: ", case.kind)):
        forecast = forecast_with_elute(case, kind).loc[later.index]
        errors[f"{prefix}MAE"] = (forecast["pred"] - measured).abs()
        errors[f"{prefix}coverage"] = measured.between(forecast["lower"], forecast["upper"])
        errors[f"{prefix}width"] = forecast["upper"] - forecast["lower"]
    subsets = {"held out": errors[later["is_held_out"]]} | ({} if later["is_held_out"].all() else {"all": errors})
    for groups, subset in subsets.items():
        scores = subset.mean()
        labels = {"case": case.name, "groups": groups, "curves": len(subset.index.unique("curve"))}
        curve_scores = subset.groupby("curve").mean().mean()
        gains = {
            name: 1 - means["MAE"] / means["best law"]
            for name, means in (("gain", scores), ("gain by curve", curve_scores))
        }
        yield labels | gains | dict(scores)


def measure_cpu_seconds(case: Case) -> FloatArray:
    """Return the median CPU times of the best law and of Elute on `case`. They alternate, to share any other load."""
    durations = []
    for _ in range(TIMING_REPEAT_COUNT):
        start_time = time.process_time()
        extrapolate_best_law(case.readings)
        middle_time = time.process_time()
        forecast_with_elute(case, None)
        durations.append((middle_time - start_time, time.process_time() - middle_time))
    return np.median(durations, axis=0)


def main() -> None:
    """Print the scores of every case, and the speed on the first case of each literature set."""
    warnings.simplefilter("ignore", OptimizeWarning)
    np.seterr(all="ignore")
    cases = {case.name: case for case in iterate_cases()}
    scores = pd.DataFrame([row for case in cases.values() for row in score_case(case)])
    print(scores.round(3).to_string(index=False))
    for name in ("injectables, 3 d", "liposomes, 2 h"):
        law_seconds, elute_seconds = measure_cpu_seconds(cases[name])
        print(f"{name}: best law {law_seconds:.2f} s, Elute {elute_seconds:.2f} s ({law_seconds / elute_seconds:.1f}x)")


if __name__ == "__main__":
    main()
