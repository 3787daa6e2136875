"""Coefficient and ANOVA tables for the scalar targets of a quadratic model."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from elute.data.dataset import Dataset
from elute.metrics.anova import ResponseSurfaceFit, fit_response_surface
from elute.models.observations import Observations
from elute.preprocessing.relations import find_mixtures


class RegressionTables(NamedTuple):
    """The response-surface `fits` by target name, and `notes` on the targets that have none."""

    fits: dict[str, ResponseSurfaceFit]
    notes: list[str]


def fit_regression_tables(dataset: Dataset) -> RegressionTables:
    """Fit a response surface to each scalar target of `dataset`, in the features that are set before manufacture."""
    roles = dataset.roles
    factor_names = [
        name for name in roles.source_columns if name not in roles.measured_features and name in dataset.table
    ]
    curve_factors = dataset.curve_table[factor_names]
    fits = {}
    notes = []
    for target in roles.targets:
        if target.is_curve:
            continue
        fit = _fit_complete_runs(curve_factors, Observations.from_dataset(dataset, target))
        if fit is None:
            notes.append(f"'{target.name}' has no ANOVA, which needs more complete runs than terms.")
        else:
            fits[target.name] = fit
    return RegressionTables(fits=fits, notes=notes)


def _fit_complete_runs(curve_factors: pd.DataFrame, observations: Observations) -> ResponseSurfaceFit | None:
    """Fit the `observations` that have no missing value in `curve_factors`. Return None if they are too few."""
    factors = _drop_constant_columns(curve_factors.iloc[observations.dataset_curve_index[observations.curve_index]])
    is_complete = factors.notna().all(axis=1).to_numpy()
    factors = _drop_constant_columns(factors[is_complete])
    if factors.empty:
        return None
    component_names = next((mixture.names for mixture in find_mixtures(factors)), ())
    fit = fit_response_surface(factors, observations.value[is_complete], component_names)
    if fit is None or is_complete.all():
        return fit
    return replace(fit, notes=(*fit.notes, f"{(~is_complete).sum()} runs with an empty setting are left out."))


def _drop_constant_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, table.nunique() > 1]
