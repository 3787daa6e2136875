"""Pools of completed runs, each with a goal that few runs meet, from which `campaigns.py` selects."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sets import DATA_DIRECTORY, DATASETS

from elute.core.typing import BoolArray, FloatArray
from elute.datasets.lipid_blends import EE_COLUMN, SIZE_COLUMN, simulate_blends


class Limits(NamedTuple):
    """Inclusive limits on one outcome."""

    lower: float
    upper: float


@dataclass(frozen=True, kw_only=True)
class RunPool:
    """Completed runs and a goal. Every table is indexed by run number, from zero.

    Attributes
    ----------
    settings, outcomes
        The factor settings and the measured outcomes, with one row for each run.
    limits
        The goal: limits by column of `outcomes`.
    curve_readings
        The whole release curves, if the outcomes are points on them.
    """

    settings: pd.DataFrame
    outcomes: pd.DataFrame
    limits: dict[str, Limits]
    curve_readings: pd.DataFrame | None = None

    def is_within_limits(self, outcomes: pd.DataFrame) -> BoolArray:
        """Return whether each row of `outcomes` meets all limits."""
        return np.all([outcomes[name].between(lower, upper) for name, (lower, upper) in self.limits.items()], axis=0)

    def build_results_table(self, run_indices: ArrayLike) -> pd.DataFrame:
        """Build the table of settings and measurements that Elute receives for `run_indices`."""
        measurements = self.outcomes if self.curve_readings is None else self.curve_readings
        return self.settings.loc[run_indices].join(measurements).rename_axis("Run").reset_index()

    def encode_settings(self) -> FloatArray:
        """One-hot encode and standardize the settings. Missing values and constant columns become zero."""
        encoded = pd.get_dummies(self.settings, dtype=float)
        return ((encoded - encoded.mean()) / encoded.std()).fillna(0).to_numpy()


def build_scalar_pool(table: pd.DataFrame, limits: dict[str, Limits]) -> RunPool:
    """Build a pool of the distinct, measured runs of `table`. The columns in `limits` are its outcomes."""
    setting_columns = [column for column in table if column not in limits]
    runs = table.dropna(subset=list(limits)).drop_duplicates(setting_columns).reset_index(drop=True)
    return RunPool(settings=runs[setting_columns], outcomes=runs[list(limits)], limits=limits)


def load_microfluidics_pool() -> RunPool:
    """Load the microfluidic screening, with limits on size and polydispersity."""
    table = pd.read_csv(DATA_DIRECTORY / "microfluidics/screening.csv").drop(columns=["Populations", "SMILES string"])
    return build_scalar_pool(table, {"Size": Limits(0, 70), "PDI": Limits(0, 0.1)})


def load_nanoparticle_pool() -> RunPool:
    """Load the nanoparticles, with limits on size and encapsulation efficiency."""
    table = DATASETS["nanoparticles EE"].load_table().drop(columns=["reference", "small_molecule_name", "SMILES"])
    return build_scalar_pool(table, {"particle_size": Limits(80, 150), "EE": Limits(80, 100)})


def load_injectable_pool() -> RunPool:
    """Load the injectables with distinct settings, with limits on the fraction released after 1 and 14 days."""
    table = DATASETS["injectables"].load_table().drop(columns="DP_Group").set_index("Experimental_index")
    curves = table.sort_values("Time").groupby(level=0)

    def interpolate_release(curve_rows: pd.DataFrame, days: float) -> float:
        return np.interp(days, curve_rows["Time"], curve_rows["Release"])

    outcomes = pd.DataFrame({f"Release@{days}": curves.apply(interpolate_release, days) for days in (1, 14)})
    settings = curves.first().drop(columns=["Time", "Release"]).drop_duplicates()
    run_index_by_curve_id = pd.Series(range(len(settings)), index=settings.index)
    return RunPool(
        settings=settings.reset_index(drop=True),
        outcomes=outcomes.loc[settings.index].reset_index(drop=True),
        limits={"Release@1": Limits(0, 0.1), "Release@14": Limits(0.6, 1)},
        curve_readings=table.loc[settings.index, ["Time", "Release"]].rename(index=run_index_by_curve_id),
    )


def simulate_mixture_pool() -> RunPool:
    """Simulate 1,000 mixtures, with limits on size and encapsulation efficiency."""
    table = simulate_blends(1_000, seed=99).drop(columns=["Batch", "Simulated"])
    return build_scalar_pool(table, {SIZE_COLUMN: Limits(80, 160), EE_COLUMN: Limits(78, 100)})


POOL_LOADERS = {
    "microfluidics": load_microfluidics_pool,
    "nanoparticles": load_nanoparticle_pool,
    "injectables": load_injectable_pool,
    "mixtures": simulate_mixture_pool,
}
