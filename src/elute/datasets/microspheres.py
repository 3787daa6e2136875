"""A synthetic collection of studies of PLGA microspheres."""

import numpy as np
import pandas as pd

TIME_COLUMN = "Time (days)"
RELEASE_COLUMN = "Release (%)"
EE_COLUMN = "EE (%)"
SAMPLING_DAYS = (0, 0.25, 1, 2, 4, 7, 10, 14, 21, 28, 35, 42, 56)


def simulate_microspheres(study_count: int = 20, formulations_per_study: int = 4, seed: int = 0) -> pd.DataFrame:
    """Simulate release by burst, diffusion and erosion, with a study effect that no descriptor explains.

    Parameters
    ----------
    study_count
        Number of studies. Each has one drug and one polymer end cap.
    formulations_per_study
        Number of formulations in each study.
    seed
        Seed of the random draws.

    Returns
    -------
    DataFrame
        One row for each formulation and each of `SAMPLING_DAYS`, with the descriptors, EE and release in percent.
    """
    rng = np.random.default_rng(seed)
    formulation_count = study_count * formulations_per_study
    study_indices = np.repeat(np.arange(study_count), formulations_per_study)
    molecular_weights = rng.choice([12, 24, 38, 54, 75], formulation_count)
    lactide_percents = rng.choice([50, 65, 75, 85], formulation_count)
    is_ester_capped = (rng.random(study_count) < 0.5)[study_indices]
    log_p = rng.uniform(-0.5, 4.5, study_count).round(1)[study_indices]
    drug_percents = rng.uniform(3, 30, formulation_count).round(1)
    diameters = np.exp(rng.uniform(np.log(15), np.log(110), formulation_count)).round()
    rate_factors = np.exp(rng.normal(0, 0.18, study_count)[study_indices] + rng.normal(0, 0.07, formulation_count))

    size_factors = (40 / diameters) ** 0.5
    burst_fractions = np.clip(0.012 * drug_percents * size_factors * np.exp(-0.25 * log_p) * rate_factors, 0, 0.6)
    diffusion_rates = 0.035 * np.exp(-0.3 * log_p) * size_factors * rate_factors
    acid_erosion_days = 17 * (molecular_weights / 30) ** 0.45 * np.exp(0.022 * (lactide_percents - 50))
    erosion_days = acid_erosion_days * np.where(is_ester_capped, 1.3, 1) / rate_factors
    # The following arrays have shape (time_count, formulation_count).
    days = np.array(SAMPLING_DAYS)[:, None]
    retained_after_burst = 1 + burst_fractions * np.expm1(-days / 0.3)
    retained_fractions = retained_after_burst * np.exp(-diffusion_rates * np.sqrt(days) - (days / erosion_days) ** 2.5)
    release_noise = rng.normal(0, 1.0, retained_fractions.shape) * (days > 0)
    release_percents = np.clip(97 * (1 - retained_fractions) + release_noise, 0, None)

    loss_logits = 0.05 * drug_percents - 0.45 * log_p - 0.01 * molecular_weights - 0.6 + 1.5 * np.log(rate_factors)
    efficiency_percents = 100 / (1 + np.exp(loss_logits)) + rng.normal(0, 2, formulation_count)
    formulations = pd.DataFrame(
        {
            "Study": [f"S{index + 1:02}" for index in study_indices],
            "Formulation": [f"F{index + 1:03}" for index in range(formulation_count)],
            "Polymer MW (kDa)": molecular_weights,
            "Lactide (%)": lactide_percents,
            "End cap": np.where(is_ester_capped, "ester", "acid"),
            "Drug logP": log_p,
            "Drug fed (%)": drug_percents,
            "Sieve cut (µm)": diameters,
            EE_COLUMN: np.clip(efficiency_percents, 0, 100).round(1),
        }
    )
    table = formulations.loc[formulations.index.repeat(len(SAMPLING_DAYS))].reset_index(drop=True)
    table[TIME_COLUMN] = np.tile(SAMPLING_DAYS, formulation_count)
    table[RELEASE_COLUMN] = release_percents.T.ravel().round(1)
    return table.assign(Simulated="yes")
