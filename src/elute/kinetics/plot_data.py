"""Readings and fitted curves in long form, for plotting."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from elute.core.typing import BoolArray, IntArray
from elute.data.profiles import Profiles
from elute.kinetics.batch_fitting import fit_batch
from elute.kinetics.batching import iterate_batches
from elute.kinetics.law import Law
from elute.kinetics.status import OK

# Limits that keep a figure legible and a report small.
MAX_PLOTTED_PROFILES = 24
MAX_PLOTTED_CURVES = 300
POINTS_PER_CURVE = 60
# As a fraction of the last time. A line starts just after zero, so that it starts from the burst.
TIME_OFFSET = 1e-9
# The law index of a profile for which no line of some kind is plotted.
NO_LAW = -1


def build_plot_data(
    profiles: Profiles, laws: Sequence[Law], weighting: str, law_indices_by_kind: Mapping[str, IntArray]
) -> pd.DataFrame:
    """Return the readings of the first profiles, and points on the fitted curves of their units.

    Parameters
    ----------
    profiles, laws, weighting
        The arguments of `fit_laws`. The plotted curves are fitted again, since its table keeps no solver state.
    law_indices_by_kind
        For each kind of line, the index into `laws` for each profile, or `NO_LAW`.

    Returns
    -------
    DataFrame
        `curve`, `time`, and the profile's index (`unit`) and `name`. A reading has `measured`; a point of a line has
        `fitted`, `law` and `kind`.
    """
    curves = profiles.curves
    is_plotted = curves.profile_index < MAX_PLOTTED_PROFILES
    is_plotted &= np.cumsum(is_plotted) <= MAX_PLOTTED_CURVES
    readings = profiles.select_curves(is_plotted).observed_profiles
    curve_indices = np.flatnonzero(is_plotted)[readings.curve_index]
    tables = [pd.DataFrame({"curve": curve_indices, "time": readings.time, "measured": readings.value})]

    for kind, profile_law_indices in law_indices_by_kind.items():
        law_indices = profile_law_indices[curves.profile_index]
        for law_index in set(law_indices[is_plotted].tolist()) - {NO_LAW}:
            lines = _iterate_fitted_lines(profiles, laws[law_index], weighting, is_plotted & (law_indices == law_index))
            tables.extend(line.assign(kind=kind) for line in lines)
    table = pd.concat(tables, ignore_index=True).sort_values("curve", kind="stable")
    return table.assign(unit=curves.profile_index[table["curve"]], name=curves.profile_names[table["curve"]])


def _iterate_fitted_lines(
    profiles: Profiles, law: Law, weighting: str, curve_mask: BoolArray
) -> Iterator[pd.DataFrame]:
    """Fit `law` to the curves in `curve_mask`, and yield a table of points on the fitted curves for each batch."""
    # Quadratic spacing puts more points at early times, where release changes fastest.
    relative_times = np.linspace(0, 1, POINTS_PER_CURVE)[:, None] ** 2
    for batch_indices, full_batch in iterate_batches(
        profiles.select_curves(curve_mask), weighting, law.lag_start_count
    ):
        with np.errstate(all="ignore"):
            batch, initial_status, fitted = fit_batch(law, full_batch)
            if fitted is None:
                continue
            is_fitted = initial_status == OK
            last_times = (batch.time * (batch.weight > 0)).max(axis=0)[is_fitted]
            times = relative_times * last_times + TIME_OFFSET * last_times
            release = fitted.predict_release(times) * profiles.dose
        curve_indices = np.flatnonzero(curve_mask)[batch_indices[is_fitted]]
        yield pd.DataFrame(
            {
                "curve": np.repeat(curve_indices, POINTS_PER_CURVE),
                "time": times.T.ravel(),
                "fitted": release.T.ravel(),
                "law": law.name,
            }
        )
