"""The public data sets and the roles of their columns. They are read with pandas, independently of Elute."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import pandas as pd

DATA_DIRECTORY = Path(os.environ.get("ELUTE_DATA", Path(__file__).parents[2] / "shared" / "data"))


class RoleOptions(TypedDict):
    """The keywords of `elute.train` that assign roles to columns."""

    target: str
    group: str
    time: str | None
    id: str | None


@dataclass(frozen=True, kw_only=True)
class BenchmarkDataset:
    """A public table and the roles of its columns.

    Attributes
    ----------
    relative_path
        Path of the table, relative to `DATA_DIRECTORY`.
    target, group
        Names of the column to predict and of the column whose groups are held out together.
    time, curve
        Names of the time column and of the curve ID column, or None for a scalar target.
    excluded_columns
        Columns that are dropped on loading.
    forecast_cutoffs
        Times up to which each curve is given in the forecasting benchmark, in the unit of `time`.
    """

    relative_path: str
    target: str
    group: str
    time: str | None = None
    curve: str | None = None
    excluded_columns: tuple[str, ...] = ()
    forecast_cutoffs: tuple[float, ...] = ()

    @property
    def path(self) -> Path:
        """The path of the table, including `DATA_DIRECTORY`."""
        return DATA_DIRECTORY / self.relative_path

    @property
    def role_options(self) -> RoleOptions:
        """The column roles as keywords of `elute.train`."""
        return {"target": self.target, "group": self.group, "time": self.time, "id": self.curve}

    def load_table(self) -> pd.DataFrame:
        """Read the table without `excluded_columns`, or exit with a message if the file is missing."""
        if not self.path.exists():
            raise SystemExit(
                f"{self.path} is missing. Set ELUTE_DATA to the directory described in docs/benchmarks.md."
            )
        table = pd.read_excel(self.path, engine="calamine") if self.path.suffix == ".xlsx" else pd.read_csv(self.path)
        if self.time and self.curve not in table:
            # The coating table lists each curve as three consecutive rows, with no ID.
            table[self.curve] = (table[self.time].diff() < 0).cumsum()
        return table.drop(columns=list(self.excluded_columns))

    def select_features(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `table` without its target, group and curve ID columns."""
        return table.drop(columns=[name for name in (self.target, self.group, self.curve) if name in table])


DATASETS: dict[str, BenchmarkDataset] = {
    "injectables": BenchmarkDataset(
        relative_path="injectables/Dataset_14_feat.xlsx",
        target="Release",
        group="DP_Group",
        time="Time",
        curve="Experimental_index",
        forecast_cutoffs=(1, 7),
    ),
    "liposomes": BenchmarkDataset(
        relative_path="liposomes/release.csv",
        target="release_percent",
        group="formulation_ID",
        time="time (Hrs)",
        curve="IVR_ID",
        forecast_cutoffs=(1, 6),
    ),
    "coatings": BenchmarkDataset(
        relative_path="coatings/release.csv",
        target="release",
        group="polysaccharide name",
        time="time",
        curve="curve",
        forecast_cutoffs=(2, 8),
    ),
    "nanoparticles EE": BenchmarkDataset(
        relative_path="nanoparticles/formulations.csv", target="EE", group="reference", excluded_columns=("LC",)
    ),
    "nanoparticles LC": BenchmarkDataset(
        relative_path="nanoparticles/formulations.csv", target="LC", group="reference", excluded_columns=("EE",)
    ),
}
