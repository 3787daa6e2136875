"""Encapsulation efficiency as Langmuir binding at equilibrium, followed by diffusive loss during washing.

A formulation is a row of `QUANTITY_NAMES`. A parameter vector holds `PARAMETERS` on the scale on which they are fitted.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elute.core.typing import BoolArray, FloatArray
from elute.mechanistic.diffusion import compute_retention

# Maps Fourier numbers to the fractions of drug that remain after washing.
RetentionFunction = Callable[[FloatArray], FloatArray]

# The units are nm, mV, g/g, g/L, s and g/mol. A quantity that a table lacks is NaN in every row.
QUANTITY_NAMES = ("size", "zeta", "ratio", "concentration", "wash time", "molar mass")
SIZE_INDEX = QUANTITY_NAMES.index("size")
ZETA_INDEX = QUANTITY_NAMES.index("zeta")
RATIO_INDEX = QUANTITY_NAMES.index("ratio")
CONCENTRATION_INDEX = QUANTITY_NAMES.index("concentration")
WASH_TIME_INDEX = QUANTITY_NAMES.index("wash time")
MOLAR_MASS_INDEX = QUANTITY_NAMES.index("molar mass")
# Used for missing quantities. An infinite size removes the terms that need one; the molar mass is gemcitabine's.
DEFAULT_QUANTITIES = np.array([np.inf, 0.0, 0.1, 5.0, 1_800.0, 263.2])

# kT/e at 25 °C.
THERMAL_VOLTAGE_MV = 25.7
RADIUS_METERS_PER_DIAMETER_NM = 0.5e-9


@dataclass(frozen=True, kw_only=True)
class PhysicalParameter:
    """One parameter of the model.

    Attributes
    ----------
    symbol, description, unit
        Text for the table of estimates.
    typical_value
        Starting point of a fit, in `unit`.
    max_deviation
        Largest distance of an estimate from the typical value, on the fitted scale.
    is_signed
        Whether the parameter is fitted as it is. Otherwise it is positive, and its logarithm is fitted.
    """

    symbol: str
    description: str
    unit: str
    typical_value: float
    max_deviation: float
    is_signed: bool = False


PARAMETERS = (
    PhysicalParameter(
        symbol="K0", description="affinity at zero charge", unit="L/mol", typical_value=500, max_deviation=12
    ),
    PhysicalParameter(
        symbol="gamma",
        description="effect of charge on affinity",
        unit="",
        typical_value=0,
        max_deviation=6,
        is_signed=True,
    ),
    PhysicalParameter(symbol="q0", description="bulk capacity", unit="g/g", typical_value=0.5, max_deviation=8),
    PhysicalParameter(
        symbol="d_s",
        description="size below which surface sites dominate",
        unit="nm",
        typical_value=50,
        max_deviation=8,
    ),
    PhysicalParameter(
        symbol="D", description="effective diffusivity", unit="m²/s", typical_value=1e-21, max_deviation=14
    ),
)
TYPICAL_PARAMETERS = np.array(
    [parameter.typical_value if parameter.is_signed else np.log(parameter.typical_value) for parameter in PARAMETERS]
)
MAX_PARAMETER_DEVIATIONS = np.array([parameter.max_deviation for parameter in PARAMETERS], float)


def find_active_parameters(formulations: FloatArray) -> BoolArray:
    """Return a mask of the `PARAMETERS` that affect the efficiency, given the quantities that `formulations` have."""
    has_quantity = np.isfinite(formulations).sum(axis=0) > 0
    return np.array([True, has_quantity[ZETA_INDEX], True, has_quantity[SIZE_INDEX], has_quantity[SIZE_INDEX]])


def compute_encapsulation_efficiency(
    parameters: FloatArray,
    formulations: FloatArray,
    retention_function: RetentionFunction = compute_retention,
    log_capacity_offsets: FloatArray | float = 0.0,
) -> FloatArray:
    """Compute the fraction of the supplied drug that is bound at equilibrium and remains after washing.

    The affinity is K0·exp(gamma·zeta / 25.7 mV), and the capacity is q0·(1 + d_s / size).

    Parameters
    ----------
    parameters : ndarray of shape (..., 5)
        One or several parameter vectors.
    formulations : ndarray of shape (formulation_count, 6)
        The quantities. `DEFAULT_QUANTITIES` replace NaN.
    retention_function
        Solution of the diffusion equation.
    log_capacity_offsets : float or ndarray of shape (formulation_count,)
        Added to the logarithm of each formulation's capacity.

    Returns
    -------
    ndarray of shape (..., formulation_count)
    """
    quantities = np.where(np.isnan(formulations), DEFAULT_QUANTITIES, formulations)
    diameter, zeta_potential, mass_ratio, carrier_concentration, wash_time, molar_mass = quantities.T
    parameter_columns = np.moveaxis(parameters, -1, 0)[..., None]
    log_affinity, charge_effect, log_capacity, log_surface_diameter, log_diffusivity = parameter_columns

    affinity = np.exp(log_affinity + charge_effect * zeta_potential / THERMAL_VOLTAGE_MV)
    # Converts g per g of carrier to a molar concentration in units of the dissociation constant.
    scale = affinity * (carrier_concentration / molar_mass)
    total_drug = scale * mass_ratio
    total_sites = scale * np.exp(log_capacity + log_capacity_offsets) * (1 + np.exp(log_surface_diameter) / diameter)
    # The smaller root of the quadratic mass balance, in the form that avoids cancellation. The discriminant is at
    # least 1, apart from rounding.
    linear_coefficient = 1 + total_drug + total_sites
    discriminant = np.maximum(linear_coefficient**2 - 4 * total_drug * total_sites, 1)
    bound_fraction = 2 * total_sites / (linear_coefficient + np.sqrt(discriminant))
    fourier_numbers = np.exp(log_diffusivity) * (wash_time / (RADIUS_METERS_PER_DIAMETER_NM * diameter) ** 2)
    return bound_fraction * retention_function(fourier_numbers)
