"""Synthetic nanocarrier studies, from a more complex mechanism than the one that `elute.mechanistic` fits.

The mechanism has two kinds of binding site, a distribution of sizes, a saturating effect of charge, and a random
effect of the study. The frequencies of the classes and of missing values are those of the gemcitabine study.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray
from elute.mechanistic.diffusion import compute_retention

EE_COLUMN = "EE (%)"
LE_COLUMN = "LE (%)"
SIZE_COLUMN = "Size (nm)"
ZETA_COLUMN = "Zeta potential (mV)"
RATIO_COLUMN = "Drug:polymer"


class CarrierClass(NamedTuple):
    """The relative `frequency` of a class of carrier, its binding `capacity` in g/g, and its possible `polymers`."""

    frequency: int
    capacity: float
    polymers: list[str]


CARRIER_CLASSES = {
    "polymeric": CarrierClass(
        frequency=18, capacity=1.1, polymers=["PLGA", "PLGA-PEG", "chitosan", "PCL/PEG/chitosan"]
    ),
    "lipid": CarrierClass(frequency=12, capacity=1.0, polymers=["none", "PEG"]),
    "metal": CarrierClass(frequency=9, capacity=0.6, polymers=["none", "chitosan", "PEG"]),
    "hybrid": CarrierClass(frequency=15, capacity=1.5, polymers=["PLGA-PEG", "chitosan/alginate", "PLGA"]),
}
COATING_PROBABILITIES = {"none": 0.45, "PEG": 0.3, "folate": 0.15, "antibody": 0.1}
MISSING_FRACTIONS = {SIZE_COLUMN: 0.15, ZETA_COLUMN: 0.4, LE_COLUMN: 0.25, EE_COLUMN: 0.3}

AFFINITY_L_PER_MOL = 500
CARRIER_G_PER_L = 5
DRUG_G_PER_MOL = 263.2
DIFFUSIVITY_M2_PER_S = 2e-21
WASH_SECONDS = 1_800
# Each batch is an equal mixture of particles at these multiples of its nominal size.
RELATIVE_SIZES = (0.7, 1, 1.4)
# Halves the interval down to the precision of a float.
BISECTION_STEP_COUNT = 50


def simulate_nanocarriers(
    row_count: int = 59, study_count: int = 24, seed: int = 0, *, has_missing_values: bool = True
) -> pd.DataFrame:
    """Simulate a literature table of encapsulation efficiency (EE) and loading efficiency (LE).

    Parameters
    ----------
    row_count
        Number of formulations; at least `study_count`.
    study_count
        Number of studies, each of which has at least one formulation.
    seed
        Seed of the random draws.
    has_missing_values
        Whether to remove `MISSING_FRACTIONS` of the values.

    Returns
    -------
    DataFrame
        One row for each formulation.
    """
    rng = np.random.default_rng(seed)
    study_indices = np.sort(np.r_[np.arange(study_count), rng.integers(study_count, size=row_count - study_count)])
    frequencies = np.array([carrier_class.frequency for carrier_class in CARRIER_CLASSES.values()])
    class_names = rng.choice(list(CARRIER_CLASSES), study_count, p=frequencies / frequencies.sum())
    study_classes = [CARRIER_CLASSES[name] for name in class_names]
    sizes = np.exp(rng.normal(np.log(140), 0.55, study_count)[study_indices] + rng.normal(0, 0.35, row_count))
    zeta_potentials = np.clip(rng.normal(-2, 18, study_count)[study_indices] + rng.normal(0, 10, row_count), -37, 34)
    mass_ratios = np.exp(rng.uniform(np.log(0.1), np.log(3), row_count)).round(2)
    study_coatings = rng.choice(list(COATING_PROBABILITIES), study_count, p=list(COATING_PROBABILITIES.values()))
    coatings = study_coatings[study_indices]

    class_capacities = np.array([carrier_class.capacity for carrier_class in study_classes])
    capacities = class_capacities[study_indices] * (1 + 50 / sizes) ** 0.8
    capacities *= rng.lognormal(0, 0.1, study_count)[study_indices]
    relative_affinities = np.exp(1.1 * np.tanh(zeta_potentials / 28) + 0.25 * (coatings != "none"))
    affinities = AFFINITY_L_PER_MOL * relative_affinities * CARRIER_G_PER_L / DRUG_G_PER_MOL
    bound_fractions = 1 - _solve_free_drug(mass_ratios, capacities, affinities) / mass_ratios
    radii_meters = 0.5e-9 * sizes[:, None] * RELATIVE_SIZES
    retained_fractions = compute_retention(DIFFUSIVITY_M2_PER_S * WASH_SECONDS / radii_meters**2).mean(axis=1)
    efficiencies = np.clip(bound_fractions * retained_fractions + rng.normal(0, 0.02, row_count), 0.01, 0.99)
    loading_percents = 100 * mass_ratios * efficiencies / (1 + mass_ratios * efficiencies)

    study_polymers = np.array([rng.choice(carrier_class.polymers) for carrier_class in study_classes])
    study_molecular_weights = rng.choice([10, 20, 35, 50, 80], study_count)
    study_methods = rng.choice(["emulsion", "nanoprecipitation", "self-assembly"], study_count)
    table = pd.DataFrame(
        {
            "Study": [f"S{index + 1:02}" for index in study_indices],
            "Carrier class": class_names[study_indices],
            "Polymer type": study_polymers[study_indices],
            "Polymer MW (kDa)": study_molecular_weights[study_indices],
            "Surface modification": coatings,
            "Synthesis method": study_methods[study_indices],
            "Surface area (m2/g)": (5_000 / sizes * rng.lognormal(0, 0.4, row_count)).round(1),
            RATIO_COLUMN: mass_ratios,
            SIZE_COLUMN: sizes.round(),
            ZETA_COLUMN: zeta_potentials.round(1),
            EE_COLUMN: (100 * efficiencies).round(1),
            LE_COLUMN: (loading_percents * rng.lognormal(0, 0.02, row_count)).round(1),
        }
    )
    if has_missing_values:
        _remove_values(table, rng)
    return table.assign(Simulated="yes")


def _solve_free_drug(mass_ratios: FloatArray, capacities: FloatArray, affinities: FloatArray) -> FloatArray:
    """Solve by bisection for the free drug at equilibrium with a strong and a weak Langmuir site.

    `mass_ratios`, `capacities` and the result are in g per g of carrier, and `affinities` in the inverse of that.
    """
    weak_affinities = affinities / 6
    lower_bounds: FloatArray = np.zeros(len(mass_ratios))
    upper_bounds = mass_ratios
    for _ in range(BISECTION_STEP_COUNT):
        free_drug = (lower_bounds + upper_bounds) / 2
        strongly_bound = 0.7 * capacities * affinities * free_drug / (1 + affinities * free_drug)
        weakly_bound = 0.5 * capacities * weak_affinities * free_drug / (1 + weak_affinities * free_drug)
        is_too_low = free_drug + (strongly_bound + weakly_bound) < mass_ratios
        lower_bounds = np.where(is_too_low, free_drug, lower_bounds)
        upper_bounds = np.where(is_too_low, upper_bounds, free_drug)
    return free_drug


def _remove_values(table: pd.DataFrame, rng: np.random.Generator) -> None:
    """Set `MISSING_FRACTIONS` of the cells of `table` to NaN in place. Every row keeps its EE or its LE."""
    for column, missing_fraction in MISSING_FRACTIONS.items():
        eligible_rows = np.flatnonzero(table[LE_COLUMN].notna()) if column == EE_COLUMN else np.arange(len(table))
        table.loc[rng.choice(eligible_rows, round(missing_fraction * len(table)), replace=False), column] = np.nan
