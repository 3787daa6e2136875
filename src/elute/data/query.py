"""The rows for which a model makes predictions."""

from dataclasses import dataclass

import pandas as pd

from elute.data.dataset import Dataset


@dataclass(frozen=True, kw_only=True, eq=False)
class Query:
    """Rows to predict, in two forms with the same row order.

    Attributes
    ----------
    dataset
        The parsed rows, under the model's column names.
    input_table
        The rows as the user wrote them, to which the output appends the predictions.
    """

    dataset: Dataset
    input_table: pd.DataFrame
