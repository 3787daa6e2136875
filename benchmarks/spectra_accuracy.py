"""The default model on spectra, compared with the baseline without spectra on coatings and with tuned PLS on tablets.

python benchmarks/spectra_accuracy.py [--first-seed N] [--seeds N]
"""

import argparse
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from peers import compute_mae, compute_rmse
from scipy.signal import savgol_filter
from sets import DATA_DIRECTORY
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import LeaveOneGroupOut

import elute
from elute.core.typing import FloatArray, IntArray, StringArray

TABLET_TARGET = "active (% w/w)"
MAX_COMPONENT_COUNT = 15


@dataclass(frozen=True, kw_only=True)
class TabletArrays:
    """The tablets as inputs of PLS, with one row for each tablet.

    Attributes
    ----------
    spectra_by_preprocessing
        Raman spectra of shape (tablet_count, band_count), by the name of their preprocessing.
    y
        Content of the active ingredient, in % w/w.
    batch_ids
        Production batch of each tablet.
    """

    spectra_by_preprocessing: dict[str, FloatArray]
    y: FloatArray
    batch_ids: StringArray


class TunedPls(NamedTuple):
    """The inner sum of squared errors and the test predictions of PLS with its best component count."""

    inner_squared_error: float
    predictions: FloatArray


def apply_snv(spectra: FloatArray) -> FloatArray:
    """Apply the standard normal variate transform to each row of `spectra`."""
    return (spectra - spectra.mean(axis=1, keepdims=True)) / spectra.std(axis=1, keepdims=True)


def build_tablet_arrays(table: pd.DataFrame) -> TabletArrays:
    """Convert `table`, whose columns are the sample name, the target and then the bands, to arrays."""
    spectra = table.iloc[:, 2:].to_numpy()
    derivatives = savgol_filter(spectra, window_length=35, polyorder=3, deriv=1)
    return TabletArrays(
        spectra_by_preprocessing={"raw": spectra, "snv": apply_snv(spectra), "derivative": apply_snv(derivatives)},
        y=table[TABLET_TARGET].to_numpy(),
        batch_ids=table["sample"].str[:2].to_numpy(),
    )


def predict_per_component_count(
    X: FloatArray, y: FloatArray, train_indices: IntArray, test_indices: IntArray
) -> FloatArray:
    """Fit PLS to the rows `train_indices`, and predict `test_indices` with one column for each component count."""
    pls = PLSRegression(MAX_COMPONENT_COUNT, scale=False).fit(X[train_indices], y[train_indices])
    return y[train_indices].mean() + np.cumsum(pls.transform(X[test_indices]) * pls.y_loadings_, axis=1)


def tune_pls(tablets: TabletArrays, train_indices: IntArray, test_indices: IntArray) -> dict[str, TunedPls]:
    """Tune PLS for each preprocessing by leaving out each batch of `train_indices`, and predict `test_indices`.

    The entry "best treatment" repeats the preprocessing with the lowest inner error.
    """
    y = tablets.y
    results = {}
    for preprocessing, X in tablets.spectra_by_preprocessing.items():
        squared_errors = np.zeros(MAX_COMPONENT_COUNT)
        inner_splits = LeaveOneGroupOut().split(train_indices, groups=tablets.batch_ids[train_indices])
        for inner_train, inner_test in inner_splits:
            validation_indices = train_indices[inner_test]
            inner_predictions = predict_per_component_count(X, y, train_indices[inner_train], validation_indices)
            squared_errors += ((inner_predictions - y[validation_indices, None]) ** 2).sum(axis=0)
        test_predictions = predict_per_component_count(X, y, train_indices, test_indices)
        results[preprocessing] = TunedPls(
            inner_squared_error=squared_errors.min(), predictions=test_predictions[:, squared_errors.argmin()]
        )
    results["best treatment"] = min(results.values(), key=lambda result: result.inner_squared_error)
    return results


def cross_validate_pls(tablets: TabletArrays, row_folds: IntArray) -> dict[str, FloatArray]:
    """Return the out-of-fold predictions of each PLS variant. `row_folds` is the fold index of each tablet."""
    predictions: dict[str, FloatArray] = {}
    for fold_index in pd.unique(row_folds):
        is_test = row_folds == fold_index
        for preprocessing, result in tune_pls(tablets, np.flatnonzero(~is_test), np.flatnonzero(is_test)).items():
            model_predictions = predictions.setdefault(f"PLS, {preprocessing}", np.zeros(len(row_folds)))
            model_predictions[is_test] = result.predictions
    return predictions


def benchmark_coatings(seeds: range) -> None:
    """Print summary statistics over `seeds` of the scores of Elute and the baseline on the coatings."""
    directory = DATA_DIRECTORY / "coatings"
    dataset = elute.read(directory / "release.csv", spectra=directory / "spectra.csv")
    records = []
    for seed in seeds:
        result = elute.train(dataset, seed=seed).targets["release"]
        records.append(
            {
                "mae": result.scores.mae,
                "baseline": result.baseline.mae,
                "ratio": result.scores.mae / result.baseline.mae,
                "coverage": result.intervals.coverage,
            }
        )
    print("Coatings\n", pd.DataFrame(records).describe().round(4))


def benchmark_tablets(seeds: range) -> None:
    """Print the mean errors over `seeds` of Elute, the baseline and PLS on the tablets, all on Elute's folds."""
    table = pd.read_csv(DATA_DIRECTORY / "tablet-spectra" / "raman_tablets.csv").drop(columns="Type")
    tablets = build_tablet_arrays(table)
    dataset = elute.read(table, target=TABLET_TARGET)
    records = []
    for seed in seeds:
        result = elute.train(dataset, seed=seed).targets[TABLET_TARGET]
        held_out = result.held_out.set_index("name").loc[table["sample"]]
        predictions = {
            "Elute": held_out["predicted"].to_numpy(),
            "baseline": held_out["baseline"].to_numpy(),
            **cross_validate_pls(tablets, held_out["fold"].to_numpy()),
        }
        records.extend(
            {"model": name, "mae": compute_mae(tablets.y, predicted), "rmse": compute_rmse(tablets.y, predicted)}
            for name, predicted in predictions.items()
        )
        print(f"seed {seed}: coverage {result.intervals.coverage:.0%}", result.member_mae, result.weights)
    print("Tablets\n", pd.DataFrame(records).groupby("model", sort=False).mean().round(3))


def main() -> None:
    """Run both benchmarks with the seeds that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    benchmark_coatings(seeds)
    benchmark_tablets(seeds)


if __name__ == "__main__":
    main()
