"""Forecasts for held-out groups from their early readings, compared with a forest trained for the same cutoff time.

python benchmarks/forecasts.py

Only readings after the cutoff are scored, on curves that have a reading before it.
"""

import numpy as np
import pandas as pd
from peers import build_partial_curve_features, predict_with_forest
from sets import DATASETS, BenchmarkDataset
from sklearn.model_selection import GroupKFold

import elute

FOLD_COUNT = 5
# A reading at time zero is uninformative. Times up to this tolerance count as zero.
ZERO_TIME_TOLERANCE = 1e-9


def score_forecasts(dataset: BenchmarkDataset) -> pd.DataFrame:
    """Cross-validate forecasts on `dataset`, and return one row of errors for each cutoff and scored reading."""
    table = dataset.load_table()
    target = dataset.target
    splitter = GroupKFold(FOLD_COUNT, shuffle=True, random_state=0)
    error_tables = []
    for train_indices, test_indices in splitter.split(table, groups=table[dataset.group]):
        train_rows = table.iloc[train_indices]
        test_rows = table.iloc[test_indices]
        training = elute.train(train_rows, **dataset.role_options)
        for cutoff_time in dataset.forecast_cutoffs:
            curve_features = build_partial_curve_features(table, dataset, cutoff_time)
            features = pd.concat([dataset.select_features(table), curve_features], axis=1)
            is_scored = (table[dataset.time] > cutoff_time) & (features["last time"] > ZERO_TIME_TOLERANCE)
            late_train_rows = train_rows[is_scored[train_rows.index]]
            late_test_rows = test_rows[is_scored[test_rows.index]]
            early_test_rows = test_rows[test_rows[dataset.time] <= cutoff_time]

            forecast = elute.predict(training, late_test_rows, given=early_test_rows).table
            prior = elute.predict(training, late_test_rows).table
            reference_predictions = predict_with_forest(
                features.loc[late_train_rows.index], late_train_rows[target], features.loc[late_test_rows.index]
            )
            measured = late_test_rows[target]
            errors = {
                "given until": cutoff_time,
                "Elute": (forecast[f"{target}_pred"] - measured).abs(),
                "forest": np.abs(reference_predictions - measured),
                "Elute without": (prior[f"{target}_pred"] - measured).abs(),
                "90% coverage": measured.between(forecast[f"{target}_lower"], forecast[f"{target}_upper"]),
                "width": forecast[f"{target}_upper"] - forecast[f"{target}_lower"],
                "width without": prior[f"{target}_upper"] - prior[f"{target}_lower"],
            }
            error_tables.append(pd.DataFrame(errors))
    return pd.concat(error_tables)


def main() -> None:
    """Print the mean forecast errors for each data set with curves and each cutoff."""
    error_tables = [
        score_forecasts(dataset).assign(set=name) for name, dataset in DATASETS.items() if dataset.forecast_cutoffs
    ]
    summary = pd.concat(error_tables).groupby(["set", "given until"], sort=False).mean()
    summary["gain"] = 1 - summary["Elute"] / summary["forest"]
    print(summary.round(4).to_string())


if __name__ == "__main__":
    main()
