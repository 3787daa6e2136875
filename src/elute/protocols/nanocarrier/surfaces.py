"""Response surfaces and optimal ranges, from the partial dependence of a model on its numeric descriptors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray
from elute.data.dataset import Dataset
from elute.explanation.attribution import Attribution
from elute.explanation.shapley import PredictFunction
from elute.preprocessing.features import Features

# A surface costs GRID_POINT_COUNT**2 * MAX_AVERAGED_FORMULATIONS predictions.
GRID_POINT_COUNT = 21
MAX_AVERAGED_FORMULATIONS = 40
# Keeps the table of optimal ranges short.
MAX_RANGE_COLUMNS = 4
# A value is near the optimum if its prediction is within this fraction of the predictions' range from the maximum.
NEAR_OPTIMUM_FRACTION = 0.2
# A column with fewer distinct values is constant or binary, so values in between have no meaning.
MIN_DISTINCT_VALUES = 3
# Heuristic: with more distinct values than this, the grid spans only the central quantiles, to exclude outliers.
MAX_UNTRIMMED_VALUES = 20
TRIMMED_QUANTILES = (0.025, 0.975)
# Heuristic: a positive column whose limits differ by more than this factor gets a logarithmic grid.
MAX_LINEAR_GRID_RATIO = 5


def compute_partial_dependence(
    predict: PredictFunction, dataset: Dataset, column_names: list[str], grid_points: FloatArray
) -> FloatArray:
    """Average `predict` over the formulations of `dataset`, with `column_names` set to each of `grid_points`.

    `grid_points` has shape (point_count, len(column_names)), and the result has shape (point_count,).
    """
    features = Features.from_dataset(dataset)
    row_indices = select_evenly_spaced_indices(len(features), MAX_AVERAGED_FORMULATIONS)
    repeated_features = features.select_rows(np.tile(row_indices, len(grid_points)))
    column_indices = [dataset.roles.numeric_features.index(name) for name in column_names]
    numeric = repeated_features.numeric.copy()
    numeric[:, column_indices] = np.repeat(grid_points, len(row_indices), axis=0)
    predicted = predict(replace(repeated_features, numeric=numeric))
    return predicted.reshape(len(grid_points), -1).mean(axis=1)


def compute_response_surface(predict: PredictFunction, dataset: Dataset, attribution: Attribution) -> pd.DataFrame:
    """Compute the partial dependence of `predict` on size and zeta potential, with one row per grid point.

    If `dataset` lacks one of them, the most important other column in `attribution` replaces it. The result is empty
    if there are fewer than two usable columns.
    """
    column_names = _rank_numeric_columns(dataset, attribution, ("size", "zeta"))[:2]
    if len(column_names) < 2:
        return pd.DataFrame()
    x_column, y_column = column_names
    x_grid, y_grid = np.meshgrid(_make_grid(dataset.table[x_column]), _make_grid(dataset.table[y_column]))
    grid_points = np.column_stack([x_grid.ravel(), y_grid.ravel()])
    return pd.DataFrame(
        {
            "target": attribution.target,
            "x_column": x_column,
            "y_column": y_column,
            "x": x_grid.ravel(),
            "y": y_grid.ravel(),
            "predicted": compute_partial_dependence(predict, dataset, column_names, grid_points),
        }
    )


def find_optimal_ranges(predict: PredictFunction, dataset: Dataset, attribution: Attribution) -> pd.DataFrame:
    """Find the interval of each column in which the partial dependence of `predict` stays near its maximum.

    The columns are the size, zeta potential and ratio of `dataset`, followed by the most important in `attribution`.
    """
    records = []
    for name in _rank_numeric_columns(dataset, attribution, ("size", "zeta", "ratio"))[:MAX_RANGE_COLUMNS]:
        grid = _make_grid(dataset.table[name])
        predicted = compute_partial_dependence(predict, dataset, [name], grid[:, None])
        best_index = predicted.argmax()
        is_below_threshold = predicted < predicted.max() - NEAR_OPTIMUM_FRACTION * np.ptp(predicted)
        # The count is constant along each contiguous interval above the threshold, and so identifies it.
        interval_ids = np.cumsum(is_below_threshold)
        optimal_values = grid[(interval_ids == interval_ids[best_index]) & ~is_below_threshold]
        records.append(
            {
                "target": attribution.target,
                "column": name,
                "from": optimal_values[0],
                "to": optimal_values[-1],
                "best": grid[best_index],
                "predicted": predicted.max(),
                "gain_over_worst": np.ptp(predicted),
            }
        )
    return pd.DataFrame(records)


def _rank_numeric_columns(dataset: Dataset, attribution: Attribution, quantity_kinds: tuple[str, ...]) -> list[str]:
    """List the continuous descriptors of `dataset`: those of `quantity_kinds` first, then by `attribution`."""
    quantities = [dataset.roles.get_quantity(kind) for kind in quantity_kinds]
    preferred_names = [quantity.column for quantity in quantities if quantity is not None]
    return [
        name
        for name in dict.fromkeys([*preferred_names, *attribution.ranking["column"]])
        if name in dataset.roles.numeric_features and dataset.table[name].nunique() >= MIN_DISTINCT_VALUES
    ]


def _make_grid(column: pd.Series) -> FloatArray:
    """Return `GRID_POINT_COUNT` ascending values that span `column`."""
    if column.nunique() > MAX_UNTRIMMED_VALUES:
        lower, upper = column.quantile(list(TRIMMED_QUANTILES))
    else:
        lower = column.min()
        upper = column.max()
    if lower > 0 and upper > MAX_LINEAR_GRID_RATIO * lower:
        return np.geomspace(lower, upper, GRID_POINT_COUNT)
    return np.linspace(lower, upper, GRID_POINT_COUNT)
