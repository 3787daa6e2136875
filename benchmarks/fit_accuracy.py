"""Squared error of every law on every real curve, compared with multi-start SciPy and the liposome study's fits.

python benchmarks/fit_accuracy.py [--perturb SEED] [--keep FILE]

--perturb drops a quarter of each curve's readings and adds 1% simulated noise, which gives curves that the solver's
starting points were not developed on. SciPy's fits take about 15 minutes; --keep caches them for the next run.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sets import DATA_DIRECTORY, DATASETS

import elute

sys.path.append(str(Path(__file__).parents[1]))
from tests.support import textbook

STARTS_PER_PARAMETER = 3
# Factors that convert each data set's release to percent.
PERCENT_SCALES = {"liposomes": 1, "injectables": 100}
# Added to both errors, so that two exact fits have the ratio 1.
NEGLIGIBLE_SSE = 1e-9


def load_curves(perturbation_seed):
    """Return (time, release in percent) by curve ID, perturbed unless `perturbation_seed` is None."""
    rng = np.random.default_rng(perturbation_seed)
    curves = {}
    for dataset_name, percent_scale in PERCENT_SCALES.items():
        dataset = DATASETS[dataset_name]
        for curve_id, rows in dataset.load_table().query(f"`{dataset.time}` > 1e-9").groupby(dataset.curve):
            if perturbation_seed is not None:
                rows = rows.sample(frac=0.75, random_state=rng).sort_index()
                rows[dataset.target] += rng.normal(0, 1 / percent_scale, len(rows))
            # Elute would read repeated times as replicates, whereas the other fits treat them as one curve.
            time = rows[dataset.time].to_numpy() * (1 + 1e-12 * np.arange(len(rows)))
            curves[f"{dataset_name}/{curve_id}"] = (time, percent_scale * rows[dataset.target].to_numpy())
    return curves


def compute_elute_sse(curves):
    """Return the error of each successful fit to all readings of `curves`, indexed by curve ID and law."""
    table = pd.concat(
        pd.DataFrame({"id": curve_id, "Time": time, "Release (%)": release})
        for curve_id, (time, release) in curves.items()
    )
    fits = elute.fit(table, dose=100).table.dropna(subset="sse")
    return fits[~fits["law"].str.endswith("to60")].set_index(["id", "law"])["sse"]


def compute_scipy_sse(curves, fit_index, cache_path):
    """Return SciPy's error for each (curve ID, law) in `fit_index`, cached in `cache_path` unless that is None."""
    if cache_path and cache_path.exists():
        return pd.read_csv(cache_path, index_col=["id", "law"])["sse"]
    errors = []
    for curve_id, law_name in fit_index:
        start_count = STARTS_PER_PARAMETER * len(textbook.get_parameter_names(law_name))
        errors.append(textbook.compute_multistart_sse(law_name, *curves[curve_id], start_count))
    sse = pd.Series(errors, fit_index, name="sse")
    if cache_path:
        sse.to_csv(cache_path)
    return sse


def print_scipy_comparison(curve_count, elute_sse, scipy_sse):
    """Print the distribution of the ratio of `elute_sse` to `scipy_sse`, by law and overall."""
    ratios = (elute_sse + NEGLIGIBLE_SSE) / (scipy_sse + NEGLIGIBLE_SSE)
    is_within_tolerance = ratios <= 1.01
    outcomes = pd.DataFrame({"within 1% or better": is_within_tolerance, "better by over 1%": ratios < 0.99})
    print(outcomes.groupby("law").mean().assign(worst=ratios.groupby("law").max()).round(4).to_string())
    print(f"{curve_count} curves, {len(ratios):,} fits: {is_within_tolerance.mean():.2%} within 1% or better")


def print_published_comparison(curves, elute_sse):
    """Print how `elute_sse` compares with the errors of the liposome study's parameters on `curves`."""
    published = pd.read_csv(DATA_DIRECTORY / "liposomes" / "published_fits.csv").dropna()
    ratios = []
    for row in published.itertuples():
        curve_id = f"liposomes/{row.IVR_ID}"
        law_name = row.Model.lower().replace("_", "-")
        if (curve_id, law_name) in elute_sse.index:
            time, release = curves[curve_id]
            parameters = textbook.parse_published_parameters(law_name, row.Optimized_Parameters)
            published_sse = ((textbook.compute_release(law_name, time, **parameters) - release) ** 2).sum()
            ratios.append(elute_sse[curve_id, law_name] / published_sse)
    no_worse_count = sum(ratio <= 1 + 1e-7 for ratio in ratios)
    print(f"Published fits: no worse on {no_worse_count:,} of {len(ratios):,}; largest ratio {max(ratios):.6f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--perturb", type=int)
    options = parser.parse_args()

    curves = load_curves(options.perturb)
    elute_sse = compute_elute_sse(curves)
    print_scipy_comparison(len(curves), elute_sse, compute_scipy_sse(curves, elute_sse.index, options.keep))
    if options.perturb is None:
        print_published_comparison(curves, elute_sse)


if __name__ == "__main__":
    main()
