"""Accuracy on held-out groups of each data set, compared with a forest, FLAML and the baseline on the same folds.

python benchmarks/new_groups.py [--seeds N] [--flaml] [SET ...]
"""

import argparse

import numpy as np
import pandas as pd
from peers import compute_mae, predict_with_flaml, predict_with_forest
from sets import DATASETS, BenchmarkDataset

import elute
from elute.core.typing import IntArray


def score_reference_models(
    dataset: BenchmarkDataset, table: pd.DataFrame, row_folds: IntArray, fold_count: int, *, include_flaml: bool
) -> dict[str, float]:
    """Return the out-of-fold MAE of each reference model. `row_folds` is the fold index of each row of `table`."""
    features = dataset.select_features(table)
    measured = table[dataset.target]
    groups = table[dataset.group]
    predictions = {"forest": np.zeros(len(table))}
    if include_flaml:
        predictions["FLAML"] = np.zeros(len(table))
    for fold_index in range(fold_count):
        is_test = row_folds == fold_index
        is_train = ~is_test
        predictions["forest"][is_test] = predict_with_forest(features[is_train], measured[is_train], features[is_test])
        if include_flaml:
            predictions["FLAML"][is_test] = predict_with_flaml(
                features[is_train], measured[is_train], groups[is_train], features[is_test]
            )
    if dataset.time:
        # Elute constrains release to zero at time zero, so the reference models get the same constraint.
        predictions = {name: np.where(table[dataset.time] > 0, values, 0) for name, values in predictions.items()}
    return {name: compute_mae(measured, values) for name, values in predictions.items()}


def score_seed(dataset: BenchmarkDataset, table: pd.DataFrame, seed: int, *, include_flaml: bool) -> dict[str, float]:
    """Train on `table` with `seed`, and return the scores of Elute and the reference models by column label."""
    result = elute.train(table, seed=seed, **dataset.role_options).targets[dataset.target]
    fold_by_group = result.held_out.groupby("group")["fold"].first()
    row_folds = table[dataset.group].astype(str).map(fold_by_group).to_numpy()
    return {
        "Elute": result.scores.mae,
        **score_reference_models(dataset, table, row_folds, result.n_folds, include_flaml=include_flaml),
        "baseline": result.baseline.mae,
        "worst/baseline": result.scores.mae / result.baseline.mae,
        "coverage": result.intervals.coverage,
        "lowest": result.intervals.coverage,
        "highest": result.intervals.coverage,
        "interval score": result.intervals.interval_score,
        "constant width": result.intervals.constant_width_interval_score,
    }


def main() -> None:
    """Print the scores of each data set, aggregated over the seeds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(DATASETS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--flaml", action="store_true", help="also run FLAML, which takes five minutes a set and seed")
    options = parser.parse_args()

    records = []
    for name in options.sets:
        dataset = DATASETS[name]
        table = dataset.load_table()
        for seed in range(options.seeds):
            records.append({"set": name, **score_seed(dataset, table, seed, include_flaml=options.flaml)})
    scores = pd.DataFrame(records).set_index("set")
    aggregations = dict.fromkeys(scores.columns, "mean") | {"worst/baseline": "max", "lowest": "min", "highest": "max"}
    print(scores.groupby("set", sort=False).agg(aggregations).round(4).to_string())


if __name__ == "__main__":
    main()
