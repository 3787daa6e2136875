"""Recovery and identifiability of the binding model's parameters."""

import numpy as np
import pytest

from elute.mechanistic.binding import RATIO_INDEX, WASH_TIME_INDEX, compute_encapsulation_efficiency
from elute.mechanistic.estimation import estimate_parameter_table
from tests.support.binding_model import TRUE_PARAMETERS, TRUE_VALUES

ROW_COUNT = 300
INDEPENDENT_GROUPS = np.arange(ROW_COUNT)


def draw_formulations(rng):
    log_limits = np.log([[30, 0.05, 1, 600], [600, 2, 20, 7_200]])
    sizes, ratios, concentrations, wash_times = np.exp(rng.uniform(*log_limits, (ROW_COUNT, 4))).T
    zeta_potentials = rng.uniform(-35, 35, ROW_COUNT)
    return np.column_stack([sizes, zeta_potentials, ratios, concentrations, wash_times, np.full(ROW_COUNT, 263.2)])


def simulate_efficiencies(formulations, rng):
    return compute_encapsulation_efficiency(TRUE_PARAMETERS, formulations) + rng.normal(0, 0.03, ROW_COUNT)


@pytest.mark.slow
def test_estimates_are_accurate_and_intervals_cover_true_values():
    tables = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        formulations = draw_formulations(rng)
        tables.append(
            estimate_parameter_table(formulations, simulate_efficiencies(formulations, rng), INDEPENDENT_GROUPS)
        )
    estimates = np.array([table["value"] for table in tables])
    lower_limits = np.array([table["lower"] for table in tables])
    upper_limits = np.array([table["upper"] for table in tables])

    expected = np.array(list(TRUE_VALUES.values()))
    is_signed = np.array(list(TRUE_VALUES)) == "gamma"
    errors = np.abs(np.where(is_signed, estimates - expected, np.log(estimates / expected)))
    coverage = np.mean((lower_limits <= expected) & (expected <= upper_limits))
    assert (np.quantile(errors, 0.9, axis=0) < [0.09, 0.04, 0.09, 0.09, 0.09]).all()
    assert 0.9 <= coverage <= 0.99


def test_diffusivity_is_not_identified_without_wash_time():
    rng = np.random.default_rng(0)
    formulations = draw_formulations(rng)
    formulations[:, WASH_TIME_INDEX] = 3_000
    efficiencies = simulate_efficiencies(formulations, rng)
    formulations[:, WASH_TIME_INDEX] = np.nan

    table = estimate_parameter_table(formulations, efficiencies, INDEPENDENT_GROUPS).set_index("parameter")

    assert not table["identified"]["D"]
    assert np.isnan(table["value"]["D"])
    assert table["value"]["D·t_w"] == pytest.approx(6e-18, rel=0.15)


def test_capacity_is_not_identified_without_saturation():
    formulations = draw_formulations(np.random.default_rng(0))
    formulations[:, RATIO_INDEX] = 1e-4
    efficiencies = simulate_efficiencies(formulations, np.random.default_rng(0))

    table = estimate_parameter_table(formulations, efficiencies, INDEPENDENT_GROUPS).set_index("parameter")

    assert table["identified"].to_dict() == {"K0": False, "gamma": True, "q0": False, "d_s": True, "D": True}
