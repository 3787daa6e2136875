"""Tables of metrics, and the names of the reference models in them."""

import pandas as pd

from elute.metrics.regression import Scores

# The model that uses no descriptors.
BASELINE_MODEL = "baseline"
# The model that `elute.train` fits without options.
DEFAULT_MODEL = "default"


def compute_grouped_scores(predictions: pd.DataFrame, key_columns: list[str]) -> pd.DataFrame:
    """Score the column ``predicted`` of `predictions` against its column ``measured``.

    Returns one row for each combination of `key_columns`, in order of first occurrence, with the keys and all metrics.
    """
    records = []
    for key_values, rows in predictions.groupby(key_columns, sort=False):
        scores = Scores.from_predictions(rows["measured"].to_numpy(), rows["predicted"].to_numpy())
        records.append(dict(zip(key_columns, key_values, strict=True)) | scores.to_dict())
    return pd.DataFrame(records)
