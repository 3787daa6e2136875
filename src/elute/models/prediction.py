"""Prediction tables and their scores, for any model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from elute.core.result import Result, to_json_compatible
from elute.core.typing import FloatArray
from elute.data.dataset import Dataset
from elute.data.schema import Target
from elute.metrics.intervals import compute_coverage
from elute.metrics.regression import Scores
from elute.models.base import Model
from elute.models.distribution import PredictiveDistribution
from elute.models.observations import get_target_times

# Appended to a target's name for the columns of the prediction and its limits, in the order of `Interval`.
INTERVAL_SUFFIXES = ("_pred", "_lower", "_upper")
IN_DOMAIN_COLUMN = "in_domain"
# `Prediction.compact_table` shows few enough identifying columns to fit a terminal.
MAX_IDENTIFYING_FEATURES = 3
MAX_IDENTIFYING_CONDITIONS = 2


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Prediction(Result):
    """The result of `elute.predict`.

    Attributes
    ----------
    table : DataFrame
        The input rows in order, with the columns ``<target>_pred``, ``<target>_lower``, ``<target>_upper`` and
        ``in_domain``. ``prediction[column]`` reads one column.
    model : Model
        The model that made the predictions.
    distribution : PredictiveDistribution
        The distribution from which the table was computed.
    level : float
        Fraction of new measurements that the intervals should contain.
    whole_curve : bool
        Whether `level` applies to whole curves instead of single measurements.
    scores, coverage : dict
        Accuracy, and fraction of measurements inside their intervals, for each target that the input also holds.
        Measurements in `given` are not scored.
    is_simulated : bool
        Whether the training data or the input are simulated.
    notes : tuple of str
        Assumptions and limits of the predictions.
    """

    table: pd.DataFrame
    model: Model
    distribution: PredictiveDistribution
    level: float
    whole_curve: bool
    is_simulated: bool
    scores: Mapping[str, Scores]
    coverage: Mapping[str, float]
    notes: tuple[str, ...]

    @property
    def compact_table(self) -> pd.DataFrame:
        """`table` with only the columns that identify a row, and the predictions."""
        roles = self.model.roles
        columns: list[str | None] = list(roles.formulation_features[:MAX_IDENTIFYING_FEATURES])
        if roles.id_column in self.table:
            columns = [roles.id_column]
        if roles.spectral_preprocessing and not columns:
            # The column that names the spectra has no role.
            text_columns = map(str, self.table.select_dtypes(exclude="number"))
            columns += [name for name in text_columns if name not in roles.condition_features][:1]
        columns += [*roles.condition_features[:MAX_IDENTIFYING_CONDITIONS], roles.time_column]
        columns += [target.name + suffix for target in roles.targets for suffix in INTERVAL_SUFFIXES]
        columns.append(IN_DOMAIN_COLUMN)
        return self.table[[name for name in dict.fromkeys(columns) if name in self.table]]

    def to_dict(self) -> dict[str, Any]:
        """Return the predictions, scores and notes as JSON-compatible values."""
        scores = {name: {**scores.to_dict(), "coverage": self.coverage[name]} for name, scores in self.scores.items()}
        return to_json_compatible(
            {
                "level": self.level,
                "simulated": self.is_simulated,
                "targets": scores,
                "notes": self.notes,
                "predictions": self.table.to_dict("records"),
            }
        )


def build_prediction(
    model: Model, distribution: PredictiveDistribution, input_table: pd.DataFrame, *, level: float, whole_curve: bool
) -> Prediction:
    """Append the intervals of `distribution` to `input_table`, and score them against its measurements.

    `input_table` has the rows of `distribution.query`, with the columns as the user wrote them.
    """
    query = distribution.query
    table = input_table.copy()
    notes = [*query.notes, *distribution.get_notes(level)]
    intervals = distribution.get_intervals(level, simultaneous=whole_curve)
    scores = {}
    coverage = {}
    for target in model.roles.targets:
        interval = intervals[target.name]
        for suffix, values in zip(INTERVAL_SUFFIXES, interval, strict=True):
            table[target.name + suffix] = values
        measured = get_measured_values(query, target)
        is_scored = ~np.isnan(measured)
        if not target.is_curve:
            # A single value that is repeated along its curve is one measurement.
            is_scored &= ~pd.DataFrame({"curve": query.curve_index, "value": measured}).duplicated().to_numpy()
        is_given = is_scored & distribution.find_given_rows(target)
        is_scored &= ~is_given
        if is_given.any() and not target.is_curve:
            notes.append(f"'{target.name}': {is_given.sum():,} values are also in `given`, and were not scored.")
        if is_scored.any():
            scores[target.name] = Scores.from_predictions(measured[is_scored], interval.predicted[is_scored])
            rows = is_scored & (get_target_times(query, target) > distribution.get_release_onset())
            coverage[target.name] = compute_coverage(measured[rows], interval.lower[rows], interval.upper[rows])
    table[IN_DOMAIN_COLUMN] = distribution.is_in_domain()
    for violation in distribution.domain_violations:
        notes.append(f"Out of domain, {violation.row_mask.sum()} of {len(query)} rows: {violation.reason}.")
    is_simulated = model.provenance.is_simulated or query.is_simulated
    if is_simulated and "simulated" not in map(str.casefold, table.columns):
        table["simulated"] = "yes"
    return Prediction(
        table=table,
        model=model,
        distribution=distribution,
        level=level,
        whole_curve=whole_curve,
        is_simulated=is_simulated,
        scores=scores,
        coverage=coverage,
        notes=tuple(dict.fromkeys(notes)),
    )


def get_measured_values(query: Dataset, target: Target) -> FloatArray:
    """Return the measurement of `target` in each row of `query`, or NaN where it has none."""
    if target.name not in query.table:
        return np.full(len(query), np.nan)
    return query.table[target.name].to_numpy()
