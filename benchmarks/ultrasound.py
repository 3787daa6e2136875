"""The pulsed-release model on simulated ultrasound runs: accuracy, pulse edges and speed.

python benchmarks/ultrasound.py [accuracy] [speed] [--seeds N]

The model was developed on the first of these simulators and on two others, with seeds from 100.
The speed benchmark requires Linux and an idle machine.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from peers import compute_rmse
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVR
from timing import benchmark_command

import elute
from elute.core.typing import FloatArray
from elute.data.pulse_schedule import build_periodic_pulses
from elute.datasets.ultrasound import POWER_COLUMN, TIME_COLUMN, UltrasoundSimulator
from elute.models.pulsed.result import PulsedTraining

SIMULATORS = {
    "specified": UltrasoundSimulator(),
    "hot, quick to cool": UltrasoundSimulator(
        heating=6, cooling_seconds=25, rate=0.001, lag_seconds=2, populations=((0.25, 25), (0.75, 1))
    ),
    "three populations, 12/18": UltrasoundSimulator(
        on_seconds=12,
        off_seconds=18,
        start_seconds=5,
        duration_seconds=150,
        rate=0.003,
        power_threshold=3.5,
        power_exponent=0.7,
        heating=3,
        cooling_seconds=120,
        populations=((0.05, 90), (0.35, 4), (0.6, 1)),
    ),
}

# The simulator's default powers, in mW/cm². The new powers lie between the first two.
TRAINING_POWERS = (6.2, 9, 10)
NEW_POWERS = (7.5, 8)
# Coverage is measured on independent runs, whose seed differs from the training seed by this offset.
COVERAGE_RUN_COUNT = 60
COVERAGE_SEED_OFFSET = 50
EDGE_TOLERANCE_SECONDS = 1
# Heuristic: a pulse that starts this close to the end of a run leaves too few readings to be detected.
END_MARGIN_SECONDS = 2

# The study has eight ligands with three powers each, and runs one search for each combination.
LIGAND_COUNT = 8
STUDY_SEARCH_COUNT = 24


class Exposure(NamedTuple):
    """An ultrasound power in mW/cm² and a pulse schedule."""

    power: float
    pulse_seconds: float
    pause_seconds: float


NEW_SCHEDULES = (
    Exposure(power=8, pulse_seconds=10, pause_seconds=30),
    Exposure(power=9, pulse_seconds=4, pause_seconds=6),
    Exposure(power=7, pulse_seconds=30, pause_seconds=45),
)


class ExpectedCurves(NamedTuple):
    """The simulator's true mean release curves under conditions that are absent from the training data."""

    by_new_power: dict[float, FloatArray]
    by_new_schedule: dict[Exposure, FloatArray]


def compute_expected_curves(simulator: UltrasoundSimulator) -> ExpectedCurves:
    """Compute the true mean curves of `simulator` for `NEW_POWERS` and `NEW_SCHEDULES`."""
    curves_by_schedule = {}
    for exposure in NEW_SCHEDULES:
        rescheduled_simulator = replace(
            simulator, on_seconds=exposure.pulse_seconds, off_seconds=exposure.pause_seconds
        )
        curves_by_schedule[exposure] = rescheduled_simulator.estimate_mean_release(exposure.power)
    return ExpectedCurves(
        by_new_power={power: simulator.estimate_mean_release(power) for power in NEW_POWERS},
        by_new_schedule=curves_by_schedule,
    )


def convert_to_long_format(table: pd.DataFrame) -> pd.DataFrame:
    """Convert `table` from one column for each run to the columns "Run" and "value"."""
    return table.drop(columns="Simulated").melt([TIME_COLUMN, POWER_COLUMN], var_name="Run")


def score_new_powers(
    simulator: UltrasoundSimulator,
    training: PulsedTraining,
    readings: pd.DataFrame,
    expected: ExpectedCurves,
    seed: int,
) -> dict[str, float]:
    """Return the mean RMSE at the new powers of `training` and of two references fitted to `readings`, and coverage."""
    times = simulator.times
    mean_curves = readings.pivot_table("value", index=TIME_COLUMN, columns=POWER_COLUMN)
    forest = RandomForestRegressor(n_estimators=30, max_depth=10, random_state=0)
    forest.fit(readings[[TIME_COLUMN, POWER_COLUMN]].to_numpy(), readings["value"])
    lower_power, upper_power = TRAINING_POWERS[:2]
    records = []
    for power, expected_curve in expected.by_new_power.items():
        prediction = elute.predict(training, pd.DataFrame({POWER_COLUMN: [power]}), times=times)
        forest_curve = forest.predict(np.column_stack([times, np.full(len(times), power)]))
        upper_weight = (power - lower_power) / (upper_power - lower_power)
        interpolated_curve = (1 - upper_weight) * mean_curves[lower_power] + upper_weight * mean_curves[upper_power]
        rng = np.random.default_rng(seed + COVERAGE_SEED_OFFSET)
        new_runs, _ = simulator.simulate_runs(power, rng, COVERAGE_RUN_COUNT, 1)
        lower_limits = prediction["Release_lower"].to_numpy()
        upper_limits = prediction["Release_upper"].to_numpy()
        is_covered = (lower_limits <= new_runs) & (new_runs <= upper_limits)
        records.append(
            {
                "new power": compute_rmse(expected_curve, prediction["Release_pred"]),
                "forest": compute_rmse(expected_curve, forest_curve),
                "interpolation": compute_rmse(expected_curve, interpolated_curve),
                "coverage": is_covered[:, times > simulator.start_seconds].mean(),
            }
        )
    return pd.DataFrame(records).mean().to_dict()


def score_new_schedules(simulator: UltrasoundSimulator, training: PulsedTraining, expected: ExpectedCurves) -> float:
    """Return the mean RMSE of `training` against the `expected` curves of the new schedules."""
    errors = []
    for exposure, expected_curve in expected.by_new_schedule.items():
        prediction = elute.predict(
            training,
            pd.DataFrame({POWER_COLUMN: [exposure.power]}),
            times=simulator.times,
            pulse=(exposure.pulse_seconds, exposure.pause_seconds),
        )
        errors.append(compute_rmse(expected_curve, prediction["Release_pred"]))
    return float(np.mean(errors))


def simulate_true_onsets(simulator: UltrasoundSimulator, seed: int) -> FloatArray:
    """Repeat the random draws of the training table of `seed`, and return when each run's first pulse starts.

    The order is that of the long format: by run number, and then by power.
    """
    rng = np.random.default_rng(seed)
    onsets_by_power = [simulator.simulate_runs(power, rng)[1] for power in TRAINING_POWERS]
    return np.column_stack(onsets_by_power).ravel()


def train_with_true_pulses(
    simulator: UltrasoundSimulator, readings: pd.DataFrame, true_onsets: FloatArray
) -> PulsedTraining:
    """Train on `readings` with an added column that gives the true pulses, which start at `true_onsets`."""
    seconds_since_onset = readings[TIME_COLUMN] - true_onsets.repeat(len(simulator.times))
    period_seconds = simulator.on_seconds + simulator.off_seconds
    is_pulse_on = (seconds_since_onset > 0) & (seconds_since_onset % period_seconds < simulator.on_seconds)
    return elute.train(readings.assign(Ultrasound=np.where(is_pulse_on, "on", "off")))


def get_held_out_rmse(training: PulsedTraining) -> float:
    """Return the RMSE of `training` on held-out runs."""
    return training.targets[training.runs.target.name].scores.rmse


def clip_pulses(pulses: FloatArray, run_seconds: float) -> FloatArray:
    """Clip `pulses`, rows of start and end times, to `run_seconds`, and drop those that start in the end margin."""
    return pulses[pulses[:, 0] < run_seconds - END_MARGIN_SECONDS].clip(max=run_seconds)


def score_pulse_edges(simulator: UltrasoundSimulator, training: PulsedTraining, true_onsets: FloatArray) -> float:
    """Return the fraction of the runs of `training` in which every pulse edge is detected within the tolerance."""
    matches = []
    runs = training.runs
    for relative_pulses, detected_onset, true_onset in zip(runs.pulses, runs.onset, true_onsets, strict=True):
        expected = clip_pulses(
            build_periodic_pulses(true_onset, simulator.on_seconds, simulator.off_seconds, simulator.duration_seconds),
            simulator.duration_seconds,
        )
        actual = clip_pulses(relative_pulses + detected_onset, simulator.duration_seconds)
        matches.append(expected.shape == actual.shape and np.abs(expected - actual).max() < EDGE_TOLERANCE_SECONDS)
    return float(np.mean(matches))


def score_seed(simulator: UltrasoundSimulator, expected: ExpectedCurves, seed: int) -> dict[str, float]:
    """Train on the table that `simulator` generates from `seed`, and return all scores by label."""
    table = simulator.simulate_table(TRAINING_POWERS, seed=seed)
    readings = convert_to_long_format(table)
    training: PulsedTraining = elute.train(table)
    true_onsets = simulate_true_onsets(simulator, seed)
    return {
        **score_new_powers(simulator, training, readings, expected, seed),
        "new schedule": score_new_schedules(simulator, training, expected),
        "held-out runs": get_held_out_rmse(training),
        "the same, given the true pulses": get_held_out_rmse(train_with_true_pulses(simulator, readings, true_onsets)),
        f"edges within {EDGE_TOLERANCE_SECONDS} s": score_pulse_edges(simulator, training, true_onsets),
    }


def benchmark_accuracy(seed_count: int) -> None:
    """Print the scores of each simulator, averaged over `seed_count` seeds."""
    for name, simulator in SIMULATORS.items():
        expected = compute_expected_curves(simulator)
        scores = pd.DataFrame([score_seed(simulator, expected, seed) for seed in range(seed_count)])
        print(name, scores.mean().round(4).to_dict(), flush=True)


def benchmark_training(table_count: int) -> float:
    """Time `elute train` with a report on `table_count` simulated tables of 27 runs each, and return the seconds."""
    tables = []
    for seed in range(table_count):
        ligand_index = seed % LIGAND_COUNT
        simulator = UltrasoundSimulator(rate=0.0012 + 0.0002 * ligand_index)
        tables.append(simulator.simulate_table(seed=seed).assign(Ligand=f"L{ligand_index}"))
    table = pd.concat(tables)
    point_count = table.filter(like="Run ").size
    with tempfile.TemporaryDirectory() as temporary_directory:
        table_path = Path(temporary_directory, "runs.csv")
        report_path = Path(temporary_directory, "report.html")
        table.to_csv(table_path, index=False)
        seconds = benchmark_command(f"train, {point_count:,} points", "train", table_path, "--report", report_path)
        print(f"The report has {report_path.stat().st_size / 1e6:.1f} MB")
    return seconds


def time_reference_search() -> float:
    """Return the seconds of the study's search for one ligand and power, on a subset of its grid."""
    simulator = UltrasoundSimulator()
    readings = convert_to_long_format(simulator.simulate_table((9,)))
    start_time = time.perf_counter()
    X = readings[[TIME_COLUMN]].to_numpy() / simulator.duration_seconds
    y = readings["value"]
    forest_grid = {"n_estimators": [100, 300], "max_depth": [5, 10, None], "min_samples_split": [2]}
    svr_grid = {"C": [0.1, 1, 10, 100], "gamma": [0.1, 1, 10, 100]}
    GridSearchCV(RandomForestRegressor(), forest_grid, cv=3, n_jobs=-1).fit(X, y)
    GridSearchCV(SVR(epsilon=0.01), svr_grid, cv=3, n_jobs=-1).fit(X[::10], y[::10])
    return time.perf_counter() - start_time


def benchmark_speed() -> None:
    """Print the training time at the study's size and at ten times that size, and the time of the study's searches."""
    elute_seconds = benchmark_training(LIGAND_COUNT)
    benchmark_training(10 * LIGAND_COUNT)
    reference_seconds = time_reference_search()
    print(
        f"Part of one search: {reference_seconds:.0f} s. For {STUDY_SEARCH_COUNT}, that is "
        f"{STUDY_SEARCH_COUNT * reference_seconds / elute_seconds:.0f} times as long as `train`."
    )


def main() -> None:
    """Run the parts that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["accuracy", "speed"])
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    if "accuracy" in options.parts:
        benchmark_accuracy(options.seeds)
    if "speed" in options.parts:
        benchmark_speed()


if __name__ == "__main__":
    main()
