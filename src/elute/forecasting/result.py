"""The result of `elute.forecast`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from elute.core.result import Result, to_json_compatible
from elute.data.profiles import Profiles

# Percentages of the dose for which the time to release is forecast.
RELEASE_PERCENTAGES = (50, 80)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Forecast(Result):
    """The rest of each release curve, from its early readings. Replicates count as one curve, their mean.

    Times and release are in the units of the input.

    Attributes
    ----------
    table : DataFrame
        One row for each curve and time: the columns that identify the curve, the time, and ``<target>_pred``,
        ``<target>_lower`` and ``<target>_upper``.
    curves : DataFrame
        One row for each curve: ``id``, ``reading_count``, ``last_time`` and ``last_release``; ``t50`` and ``t80``,
        each with ``_lower``, ``_upper`` and the ``_probability`` that it is ever reached; and ``next_sample``, which is
        NaN if release has ended. An infinite time means never.
    points : DataFrame
        The rows of `table` with fixed column names: ``curve_index``, ``time``, ``predicted``, ``lower`` and ``upper``.
    bands : DataFrame
        The same columns at closely spaced times for the first curves, for figures.
    profiles : Profiles
        The mean readings on which the forecasts are conditioned.
    level : float
        The probability of the intervals.
    kind : str or None
        The kind of product, if it was given.
    seed : int
        The seed of the simulated prior.
    notes : tuple of str
        Assumptions and limitations.
    """

    table: pd.DataFrame
    curves: pd.DataFrame
    points: pd.DataFrame
    bands: pd.DataFrame
    profiles: Profiles
    level: float
    kind: str | None
    seed: int
    notes: tuple[str, ...]

    @property
    def is_simulated(self) -> bool:
        """Whether the readings are marked as simulated."""
        return self.profiles.is_simulated

    def to_dict(self) -> dict[str, Any]:
        """Return the forecasts, release times and notes as JSON-compatible values. An infinite time becomes None."""
        return to_json_compatible(
            {
                "source": self.profiles.source,
                "simulated": self.is_simulated,
                "time_unit": self.profiles.time_unit,
                "level": self.level,
                "kind": self.kind,
                "seed": self.seed,
                "curves": self.curves,
                "predictions": self.table,
                "notes": self.notes,
            }
        )
