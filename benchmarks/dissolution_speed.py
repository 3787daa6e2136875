"""Speed of `fit` and `compare`, against a `curve_fit` loop, openpkflow and drux. Needs Linux and an idle machine.

python benchmarks/dissolution_speed.py [--curves N]

The curves are the real ones, repeated with 1% simulated noise where more are needed.
"""

import argparse
import tempfile
import warnings
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from drux import CurveFit
from openpkflow.dissolution import bootstrap_f2, fit_dissolution_models
from scipy.optimize import curve_fit
from sets import DATA_DIRECTORY, DATASETS
from timing import benchmark_command

import elute
from elute.kinetics.registry import DEFAULT_LAWS
from elute.similarity.bootstrap import F2Bootstrap, UnitResampler

OPENPKFLOW_LAWS = ["zero-order", "first-order", "higuchi", "korsmeyer-peppas", "weibull", "hixson-crowell"]
# For each drux model, Elute's law and the parameters that drux must hold fixed for the two to be the same.
DRUX_MODELS = {
    "zero_order": ("zero-order", {"M0": 0}),
    "first_order": ("first-order+fmax", {}),
    "higuchi": ("higuchi", {"c0": 2, "cs": 1}),
    "weibull": ("weibull+fmax", {}),
    "hopfenberg": ("hopfenberg+fmax", {"c0": 1, "a0": 1}),
}
# Factors that convert each data set's release to percent.
PERCENT_SCALES = {"liposomes": 1, "injectables": 100}
# Enough readings for every law that is compared.
MIN_READING_COUNT = 5
REPEAT_COUNT = 3
RESAMPLE_COUNT = 10_000
SHAH_PATH = DATA_DIRECTORY / "dissolution" / "shah1998.csv"


class Curve(NamedTuple):
    """Sampling times, and release in percent."""

    time: np.ndarray
    release: np.ndarray


class Timing(NamedTuple):
    """The shortest wall time of a call, and what the call returned."""

    seconds: float
    result: Any


@cache
def load_real_curves():
    """Return the liposome and injectable curves that have at least `MIN_READING_COUNT` times after zero."""
    curves = []
    for dataset_name, percent_scale in PERCENT_SCALES.items():
        dataset = DATASETS[dataset_name]
        table = dataset.load_table().query(f"`{dataset.time}` > 1e-9").drop_duplicates([dataset.curve, dataset.time])
        for _, rows in table.sort_values(dataset.time).groupby(dataset.curve):
            if len(rows) >= MIN_READING_COUNT:
                curves.append(Curve(rows[dataset.time].to_numpy(), percent_scale * rows[dataset.target].to_numpy()))
    return curves


def sample_curves(curve_count):
    """Return `curve_count` real curves in random order, with noise if they must be repeated."""
    real_curves = load_real_curves()
    rng = np.random.default_rng(curve_count)
    noise_sd = 1 if curve_count > len(real_curves) else 0
    curves = []
    for index in np.resize(rng.permutation(len(real_curves)), curve_count):
        time, release = real_curves[index]
        curves.append(Curve(time, (release + rng.normal(0, noise_sd, len(release))).round(3)))
    return curves


def build_table(curves):
    """Return `curves` as a table with a row for each reading."""
    curve_ids = [f"C{index}" for index in range(len(curves))]
    return pd.DataFrame(
        {
            "Curve": np.repeat(curve_ids, [len(curve.time) for curve in curves]),
            "Time (h)": np.concatenate([curve.time for curve in curves]),
            "Release (%)": np.concatenate([curve.release for curve in curves]),
        }
    )


def time_call(function, repeat_count=REPEAT_COUNT):
    """Call `function` `repeat_count` times, and return its `Timing`."""
    durations = []
    for _ in range(repeat_count):
        start = perf_counter()
        result = function()
        durations.append(perf_counter() - start)
    return Timing(min(durations), result)


def print_comparison(label, elute_seconds, peer_seconds, elute_sse=None, peer_sse=None):
    """Print both times and their ratio, and how often `elute_sse` differs from `peer_sse` if those are given."""
    speedup = peer_seconds / elute_seconds
    line = f"{label:52} {elute_seconds:8.3f} s against {peer_seconds:8.3f} s: {speedup:6.1f} times"
    if elute_sse is not None:
        ratios = np.asarray(elute_sse) / np.nan_to_num(peer_sse, nan=np.inf)
        line += f"; SSE over 1% lower on {(ratios < 0.99).mean():.1%}, higher on {(ratios > 1.01).mean():.2%}"
    print(line, flush=True)


def compute_weibull(time, a, b):
    return 100 * (1 - np.exp(-(time**b) / a))


def compute_scipy_sse(curve):
    """Return the error of SciPy's Weibull fit to `curve`; NaN if it fails."""
    start = [np.median(curve.time), 1]
    try:
        parameters, _ = curve_fit(compute_weibull, curve.time, curve.release, start, bounds=(1e-9, [1e9, 30]))
    except RuntimeError:
        return np.nan
    return ((compute_weibull(curve.time, *parameters) - curve.release) ** 2).sum()


def compute_openpkflow_sse(curve):
    """Return openpkflow's error on `curve` for each of `OPENPKFLOW_LAWS`; NaN where it does not converge."""
    sse_by_law = {}
    for fit in fit_dissolution_models(curve.time, curve.release, "curve").fits:
        if fit.converged:
            sse_by_law[fit.model_name.replace("_", "-")] = ((fit.fitted_values - curve.release) ** 2).sum()
    return [sse_by_law.get(law_name, np.nan) for law_name in OPENPKFLOW_LAWS]


def compute_drux_sse(curve, model_name):
    """Return the error of drux's fit of `model_name` to `curve`; NaN if it fails."""
    _, fixed_parameters = DRUX_MODELS[model_name]
    try:
        r_squared = CurveFit(model_name, curve.time, curve.release, fixed_parameters).fit().r_squared
        return (1 - r_squared) * len(curve.release) * curve.release.var()
    except (RuntimeError, ValueError, TypeError, OverflowError):
        return np.nan


def benchmark_small_fit(curve_count):
    """Compare `elute.fit` with openpkflow and drux on `curve_count` curves."""
    curves = sample_curves(curve_count)
    table = build_table(curves)

    peer = time_call(lambda: [sse for curve in curves for sse in compute_openpkflow_sse(curve)])
    seconds, result = time_call(lambda: elute.fit(table, law=OPENPKFLOW_LAWS))
    print_comparison(f"openpkflow's 6 laws, {curve_count} curves", seconds, peer.seconds, result["sse"], peer.result)

    peer = time_call(lambda: [compute_drux_sse(curve, name) for curve in curves for name in DRUX_MODELS], 1)
    seconds, result = time_call(lambda: elute.fit(table, law=[law_name for law_name, _ in DRUX_MODELS.values()]))
    # drux does not bound the plateau, so fits that reach Elute's bound of twice the dose are not compared.
    unbounded_sse = result["sse"].mask(result["fmax"] >= 200)
    print_comparison(f"drux's 5 laws, {curve_count} curves", seconds, peer.seconds, unbounded_sse, peer.result)

    label = f"all {len(DEFAULT_LAWS)} laws, {curve_count} curves"
    print(f"{label:52} {time_call(lambda: elute.fit(table)).seconds:8.3f} s")


def benchmark_bootstrap():
    """Compare the f2 bootstrap, alone and within `elute.compare`, with openpkflow's on Shah's batches."""
    table = pd.read_csv(SHAH_PATH)
    # openpkflow rejects values above 100.
    reference, *test_batches = (rows.iloc[:, 4:].to_numpy().clip(max=100) for _, rows in table.groupby("batch"))

    def run_peer_bootstraps(batches):
        return [bootstrap_f2(reference, batch, n_replicates=RESAMPLE_COUNT, seed=0) for batch in batches]

    def run_elute_bootstrap():
        return F2Bootstrap(reference.T, test_batches[0].T, UnitResampler(RESAMPLE_COUNT, 0)).compute_intervals(None)

    peer_seconds = time_call(lambda: run_peer_bootstraps(test_batches[:1])).seconds
    print_comparison("bootstrap alone", time_call(run_elute_bootstrap).seconds, peer_seconds)
    peer_seconds = time_call(lambda: run_peer_bootstraps(test_batches)).seconds
    elute_seconds = time_call(lambda: elute.compare(table)).seconds
    print_comparison("5 bootstraps; compare reads and evaluates too", elute_seconds, peer_seconds)


def benchmark_small_commands(output_directory):
    """Time whole commands on small files, writing to `output_directory`."""
    input_path = output_directory / "curves.csv"
    fit_arguments = ["fit", input_path, "--out", output_directory / "fits.csv"]
    build_table(sample_curves(10)).to_csv(input_path, index=False)
    benchmark_command("inspect, 10 curves", "inspect", input_path)
    benchmark_command("fit, all laws, 10 curves", *fit_arguments)
    benchmark_command("the same with the report", *fit_arguments, "--report", output_directory / "report.html")
    benchmark_command("compare, Shah's 5 batches", "compare", SHAH_PATH)


def benchmark_large_fit(curve_count, output_directory):
    """Compare the library and the command with a SciPy loop on `curve_count` curves, writing to `output_directory`."""
    curves = sample_curves(curve_count)
    table = build_table(curves)
    input_path = output_directory / "curves.csv"
    fit_arguments = ["fit", input_path, "--out", output_directory / "fits.csv"]
    table.to_csv(input_path, index=False)

    command_seconds = benchmark_command(
        f"fit --law weibull, {curve_count:,} curves", *fit_arguments, "--law", "weibull"
    )
    seconds, result = time_call(lambda: elute.fit(table, law="weibull"), 1)
    peer = time_call(lambda: [compute_scipy_sse(curve) for curve in curves], 1)
    label = f"Weibull, {curve_count:,} curves ({len(table):,} rows), library"
    print_comparison(label, seconds, peer.seconds, result["sse"], peer.result)
    print_comparison("the same, whole command", command_seconds, peer.seconds)
    benchmark_command(f"fit, all laws, {curve_count:,} curves", *fit_arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--curves", type=int, default=20_000)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    for curve_count in (10, 200):
        benchmark_small_fit(curve_count)
    benchmark_bootstrap()
    with tempfile.TemporaryDirectory() as output_directory:
        benchmark_small_commands(Path(output_directory))
        benchmark_large_fit(options.curves, Path(output_directory))


if __name__ == "__main__":
    main()
