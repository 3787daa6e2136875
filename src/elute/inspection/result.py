"""The result of `elute.inspect`."""

import re
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from elute.core.exceptions import AmbiguousInputError
from elute.core.grouping import find_first_rows
from elute.core.result import Result, to_json_compatible
from elute.data.dataset import Dataset
from elute.data.header_patterns import ColumnKind, classify_header, has_percent_unit, normalize_header
from elute.data.profiles import Profiles
from elute.data.schema import FRACTION_SCALE, PERCENT_SCALE
from elute.data.spectra import Spectra
from elute.data.traces import Traces
from elute.inspection.questions import serialize_question
from elute.inspection.sheet_account import SheetAccount
from elute.reading.builders.profiles.release import PERCENT_RELEASE_HEADER, convert_to_released

_SPREAD_WORDS = {"sd", "std", "stdev", "sem"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Inspection(Result):
    """How a table was read, and what its columns hold.

    Attributes
    ----------
    table : DataFrame
        The input as one long table, followed by any columns of spectral intensities.
    columns : DataFrame
        One row for each column of `table` other than the intensities, with its role and statistics.
    profiles : Profiles or None
        The curves, if the table has any.
    dataset : Dataset or None
        What `train` would use, if it could read the table.
    spectra : Spectra or None
        The spectra, if the table has any.
    traces : Traces or None
        The runs of a fluorimeter or a pulsed experiment, in place of `profiles`.
    release_column : str or None
        The column from which `profiles` were built, if they are cumulative release.
    source : str
        Name of the input.
    is_simulated : bool
        Whether the input is marked as simulated.
    sheets : tuple of SheetAccount
        For each sheet of the input files: the ranges that were read, each column with its role and unit, and the
        skipped cells with the reason.
    questions : tuple of AmbiguousInputError
        The open questions, each with its `interpretations`. The result shows the first interpretation of each.
    problems : tuple of str
        Errors that other commands would raise for this table.
    notes : tuple of str
        The assumptions that were made in reading.
    """

    table: pd.DataFrame
    columns: pd.DataFrame
    profiles: Profiles | None = None
    dataset: Dataset | None = None
    spectra: Spectra | None = None
    traces: Traces | None = None
    release_column: str | None = None
    source: str
    is_simulated: bool
    sheets: tuple[SheetAccount, ...] = ()
    questions: tuple[AmbiguousInputError, ...] = ()
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...]

    @property
    def curves(self) -> pd.DataFrame:
        """One row for each product and test condition, with its number of units and its sampling times."""
        if self.profiles is None:
            return pd.DataFrame()
        curves = self.profiles.curves
        means = self.profiles.mean_profiles
        points_by_profile = pd.DataFrame({"time": means.time, "value": means.value}).groupby(means.curve_index)
        return pd.DataFrame(
            {
                "id": curves.profile_names[find_first_rows(curves.profile_index)],
                "n_units": np.bincount(curves.profile_index),
                "n_times": points_by_profile.size(),
                "first_time": points_by_profile["time"].first(),
                "last_time": points_by_profile["time"].last(),
                "last_value": points_by_profile["value"].last(),
            }
        )

    def convert_table(self, *, as_percent: bool) -> pd.DataFrame:
        """Return `table` with the time unit in its header, so that it can be read again without options.

        Parameters
        ----------
        as_percent
            Whether to convert release and its standard deviation to percent of the dose.

        Returns
        -------
        DataFrame
            The rows of `table`.
        """
        profiles = self.profiles
        if profiles is None:
            return self._convert_targets() if as_percent else self.table
        unitless_time_name = profiles.time_name.removesuffix(f" ({profiles.time_unit})")
        table = self.table.rename(columns={unitless_time_name: profiles.time_name})
        release_header = self.release_column
        if not as_percent or release_header is None:
            return table
        percentages = 100 * table[release_header].to_numpy() / profiles.dose
        table[release_header] = convert_to_released(release_header, percentages, 100)
        for header in table.select_dtypes("number").columns:
            if _is_absolute_spread(header, release_header):
                table[header] *= 100 / profiles.dose
        if release_header != PERCENT_RELEASE_HEADER:
            table = table.drop(columns=PERCENT_RELEASE_HEADER, errors="ignore")
        return table.rename(columns={release_header: PERCENT_RELEASE_HEADER})

    def _convert_targets(self) -> pd.DataFrame:
        """Return `table` with each single-valued target that is a part of a whole in percent, as its header says."""
        table = self.table.copy()
        for target in self.dataset.roles.targets if self.dataset else ():
            if target.upper_bound in (FRACTION_SCALE, PERCENT_SCALE) and target.name in table:
                table[target.name] *= PERCENT_SCALE / target.upper_bound
                header = target.name if has_percent_unit(target.name) else f"{_remove_fraction_unit(target.name)} (%)"
                table = table.rename(columns={target.name: header})
        return table

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values, without the rows of `table`."""
        return to_json_compatible(
            {
                "source": self.source,
                "simulated": self.is_simulated,
                "n_rows": len(self.table),
                "n_curves": len(self.profiles.curves) if self.profiles else len(self.traces or ()),
                "n_groups": self.dataset and self.dataset.group_count,
                "time_unit": self.profiles and self.profiles.time_unit,
                "spectra": self.spectra and self.spectra.summary,
                "columns": self.columns,
                "curves": self.curves,
                "sheets": [asdict(sheet) for sheet in self.sheets],
                "questions": list(map(serialize_question, self.questions)),
                "problems": self.problems,
                "notes": self.notes,
            }
        )


def _remove_fraction_unit(header: str) -> str:
    return re.sub(r"(?i) ?[(\[]?fraction[)\]]?", "", header)


def _is_absolute_spread(header: str, release_header: str) -> bool:
    """Return whether `header` names the SD or standard error of `release_header`, in the same unit."""
    extra_words = set(normalize_header(header).split()) - set(normalize_header(release_header).split())
    return classify_header(header) is ColumnKind.SPREAD and extra_words <= _SPREAD_WORDS and "%" not in header
