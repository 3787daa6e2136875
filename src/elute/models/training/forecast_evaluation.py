"""Scores of forecasts of held-out curves from their earlier points."""

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray, IntArray
from elute.metrics.intervals import compute_coverage
from elute.models.distribution import Interval
from elute.models.forecasting.backtest import OBSERVED_FRACTIONS

# The columns that identify a forecast point.
FORECAST_KEY_COLUMNS = ("fraction_index", "dataset_curve_index", "time")
_FORECAST_COLUMNS = list(Interval._fields)
_PRIOR_COLUMNS = [f"prior_{name}" for name in Interval._fields]


def tabulate_forecasts(
    *,
    fraction_index: IntArray,
    dataset_curve_index: IntArray,
    time: FloatArray,
    measured: FloatArray,
    forecast_limits: FloatArray,
    prior_limits: FloatArray,
) -> pd.DataFrame:
    """Return a row for each point that was forecast.

    `fraction_index` is the index in `OBSERVED_FRACTIONS` of the part of the curve that was given. `forecast_limits`
    and `prior_limits` have rows for the prediction and its limits, with and without that part.
    """
    names = [*FORECAST_KEY_COLUMNS, "measured", *_FORECAST_COLUMNS, *_PRIOR_COLUMNS]
    columns = [fraction_index, dataset_curve_index, time, measured, *forecast_limits, *prior_limits]
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def evaluate_forecasts(points: pd.DataFrame) -> pd.DataFrame:
    """Score the `points` of `tabulate_forecasts`, with a row for each of `OBSERVED_FRACTIONS` that has any."""
    if points.empty:
        return pd.DataFrame()
    rows = []
    for fraction_index, fraction in enumerate(OBSERVED_FRACTIONS):
        scenario = points[points["fraction_index"].to_numpy() == fraction_index]
        if scenario.empty:
            continue
        measured = scenario["measured"].to_numpy()
        forecast = Interval(*scenario[_FORECAST_COLUMNS].to_numpy().T)
        prior = Interval(*scenario[_PRIOR_COLUMNS].to_numpy().T)
        rows.append(
            {
                "seen": f"first {fraction:.0%}" if fraction else "first point",
                "share_seen": fraction,
                "n_curves": scenario["dataset_curve_index"].nunique(),
                "mae": np.abs(forecast.predicted - measured).mean(),
                "mae_without": np.abs(prior.predicted - measured).mean(),
                "coverage": compute_coverage(measured, forecast.lower, forecast.upper),
                "mean_width": np.mean(forecast.upper - forecast.lower),
                "mean_width_without": np.mean(prior.upper - prior.lower),
            }
        )
    return pd.DataFrame(rows)
