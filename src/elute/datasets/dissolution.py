"""Synthetic results of dissolution tests, in the layouts that laboratories use."""

import numpy as np
import pandas as pd

DISSOLUTION_MINUTES = np.array([5, 10, 15, 20, 30, 45, 60])
VESSEL_COUNT = 12
WEIBULL_SHAPE = 1.2
WEIBULL_SCALE_MINUTES = {"Reference": 17, "Lot A": 18.5, "Lot B": 26}

SAMPLING_HOURS = np.array([0.5, 1, 2, 4, 6, 8, 12, 24])
DOSE_MICROGRAMS = 2_000
MEDIUM_VOLUME_ML = 50
SAMPLE_VOLUME_ML = 2
REPLICATE_COUNT = 3
# The fraction released is tanh(rate * hours**exponent).
RATE_AND_EXPONENT_BY_FORMULATION = {"F1": (0.30, 0.5), "F2": (0.19, 0.62), "F3": (0.11, 0.8)}
# Absorbance against concentration in µg/mL.
CALIBRATION_SLOPE = 0.021
CALIBRATION_INTERCEPT = 0.004
STANDARD_CONCENTRATIONS = np.array([1, 2, 5, 10, 20, 30, 40])


def simulate_dissolution(seed: int = 0) -> pd.DataFrame:
    """Simulate twelve tablets each of a reference, a similar lot and a slower lot, with random draws from `seed`.

    Returns
    -------
    DataFrame
        One row for each product and time in minutes, and a column of percent dissolved for each vessel.
    """
    rng = np.random.default_rng(seed)
    vessel_headers = [f"Vessel {number}" for number in range(1, VESSEL_COUNT + 1)]
    product_tables = []
    for product, median_scale in WEIBULL_SCALE_MINUTES.items():
        scales = median_scale * np.exp(rng.normal(0, 0.045, VESSEL_COUNT))
        content_percents = rng.normal(100, 1.2, VESSEL_COUNT)
        dissolved_percents = content_percents * -np.expm1(-((DISSOLUTION_MINUTES[:, None] / scales) ** WEIBULL_SHAPE))
        measured_percents = dissolved_percents + rng.normal(0, 0.5, dissolved_percents.shape)
        labels = pd.DataFrame({"Product": product, "Time (min)": DISSOLUTION_MINUTES})
        product_tables.append(labels.join(pd.DataFrame(measured_percents, columns=vessel_headers).round(1)))
    return pd.concat(product_tables, ignore_index=True).assign(Simulated="yes")


def simulate_absorbance(seed: int = 0) -> pd.DataFrame:
    """Simulate a release test of three formulations in triplicate, with random draws from `seed`.

    The dose is 2 mg in 50 mL, and 2 mL are withdrawn and replaced at each time.

    Returns
    -------
    DataFrame
        One row for each formulation, replicate and time in hours, with the sample's absorbance.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for formulation, (rate, exponent) in RATE_AND_EXPONENT_BY_FORMULATION.items():
        for replicate in range(1, REPLICATE_COUNT + 1):
            released_amounts = DOSE_MICROGRAMS * np.tanh(rate * rng.normal(1, 0.03) * SAMPLING_HOURS**exponent)
            withdrawn_amount = 0.0
            for hours, released_amount in zip(SAMPLING_HOURS, released_amounts, strict=True):
                concentration = (released_amount - withdrawn_amount) / MEDIUM_VOLUME_ML
                withdrawn_amount += SAMPLE_VOLUME_ML * concentration
                absorbance = CALIBRATION_SLOPE * concentration + CALIBRATION_INTERCEPT + rng.normal(0, 0.003)
                rows.append((formulation, replicate, hours, round(absorbance, 3)))
    return pd.DataFrame(rows, columns=["Formulation", "Replicate", "Time (h)", "Absorbance"]).assign(Simulated="yes")


def simulate_calibration(seed: int = 0) -> pd.DataFrame:
    """Simulate the calibration standards for `simulate_absorbance`, with random draws from `seed`."""
    noise = np.random.default_rng(seed).normal(0, 0.002, len(STANDARD_CONCENTRATIONS))
    absorbances = CALIBRATION_SLOPE * STANDARD_CONCENTRATIONS + CALIBRATION_INTERCEPT + noise
    return pd.DataFrame(
        {"Concentration (µg/mL)": STANDARD_CONCENTRATIONS, "Absorbance": absorbances.round(3), "Simulated": "yes"}
    )
