"""Candidate runs as input to a model. A run is one row of settings, without a time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from elute.data.dataset import Dataset
from elute.models.base import Model
from elute.models.distribution import PredictiveDistribution

# Level of the prediction intervals in the tables of `design` and `suggest`.
INTERVAL_LEVEL = 0.9


def build_run_dataset(table: pd.DataFrame, template: Dataset) -> Dataset:
    """Return `table` as a dataset with one curve for each row, and the roles, source and spectra of `template`."""
    row_indices = np.arange(len(table))
    return Dataset(
        _table=table.reset_index(drop=True),
        roles=template.roles,
        curve_index=row_indices,
        formulation_index=row_indices,
        group_index=row_indices,
        source=template.source,
        is_simulated=template.is_simulated,
        spectra=template.spectra,
    )


def add_operating_variables(model: Model) -> Dataset:
    """Return the training data of `model`, with each of its operating variables as one more numeric feature."""
    dataset = model.dataset
    values = {variable.name: variable.training_value for variable in model.operating_variables}
    roles = replace(dataset.roles, numeric_features=(*dataset.roles.numeric_features, *values))
    return replace(dataset, _table=dataset.table.assign(**values), roles=roles)


def predict_runs(model: Model, runs: Dataset, times: Sequence[float]) -> PredictiveDistribution:
    """Return the distribution of each of `runs` at each of `times`. Its rows are ordered by run, and then by time."""
    run_index = np.repeat(np.arange(len(runs)), len(times))
    table = runs.table.iloc[run_index].reset_index(drop=True)
    if model.roles.time_column is not None:
        table[model.roles.time_column] = np.tile(np.array(times, float), len(runs))
    query = replace(
        runs, _table=table, roles=model.roles, curve_index=run_index, formulation_index=run_index, group_index=run_index
    )
    return model.predict_distribution(query)
