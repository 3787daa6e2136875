"""Estimation of the physical parameters of a table of nanocarriers."""

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.data.dataset import Dataset
from elute.mechanistic.binding import DEFAULT_QUANTITIES, MOLAR_MASS_INDEX, RATIO_INDEX, SIZE_INDEX
from elute.mechanistic.estimation import estimate_parameter_table
from elute.mechanistic.mass_balance import MassBalance
from elute.models.observations import find_efficiency_and_loading, get_efficiency_and_loading
from elute.preprocessing.features import Features

# Heuristic: a quantity that is missing from more of the rows would cost more rows than it adds information.
MAX_MISSING_FRACTION = 0.6


def validate_physics_targets(dataset: Dataset) -> None:
    """Raise `EluteError` if `dataset` has a target other than encapsulation efficiency and loading."""
    supported_targets = find_efficiency_and_loading(dataset.roles)
    unsupported_names = [target.name for target in dataset.roles.targets if target not in supported_targets]
    if unsupported_names:
        raise EluteError(
            "The physics model describes encapsulation efficiency and loading, as fractions or percentages; it cannot "
            f"predict {format_names(unsupported_names)}. Name such columns like 'EE (%)' and 'LC (%)' and choose them "
            "with `target`."
        )


def estimate_physical_parameters(dataset: Dataset) -> pd.DataFrame:
    """Fit the binding model to the recorded values in `dataset`, and return a row for each parameter.

    A physical quantity that most rows lack is dropped, and so are the rows that lack any other. The table is empty
    if no efficiency is measured or implied. Raise `EluteError` as `validate_physics_targets` does.
    """
    validate_physics_targets(dataset)
    features = Features.from_dataset(dataset)
    quantities = features.extract_quantities(features.numeric)[dataset.curve_index]
    measured_efficiency, loading = get_efficiency_and_loading(dataset).T
    mass_balance, efficiency = MassBalance.fit_and_impute(measured_efficiency, loading, quantities[:, RATIO_INDEX])
    if np.isnan(efficiency).all():
        return pd.DataFrame()
    quantities[:, RATIO_INDEX] = mass_balance.compute_mass_ratios(quantities[:, RATIO_INDEX])
    quantities[quantities[:, SIZE_INDEX] <= 0, SIZE_INDEX] = np.nan

    row_mask = ~np.isnan(efficiency)
    for column in quantities.T:
        if np.isnan(column[row_mask]).mean() > MAX_MISSING_FRACTION:
            column[:] = np.nan
        else:
            row_mask &= ~np.isnan(column)
    table = estimate_parameter_table(quantities[row_mask], efficiency[row_mask], dataset.group_index[row_mask])
    table = table.assign(n_rows=row_mask.sum())
    if np.isnan(quantities[:, MOLAR_MASS_INDEX]).all():
        is_binding_constant = table["parameter"].str.startswith("K0")
        table.loc[is_binding_constant, "meaning"] += f", if the drug has {DEFAULT_QUANTITIES[MOLAR_MASS_INDEX]:g} g/mol"
    return table
