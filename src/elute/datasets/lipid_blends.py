"""Synthetic lipid nanoparticles: a mixture of three components, a stirring speed and a choice of stabilizer."""

import numpy as np
import pandas as pd

COMPONENT_COLUMNS = ["Lipid (%)", "Oil (%)", "Surfactant (%)"]
SPEED_COLUMN = "Stirring (rpm)"
STABILIZER_COLUMN = "Stabiliser"
SIZE_COLUMN = "Size (nm)"
EE_COLUMN = "EE (%)"

MIN_COMPONENT_PERCENTS = np.array([30, 5, 5])
REFERENCE_SPEED_RPM = 900
# Added to the logarithm of the size, and to the logit of the encapsulation efficiency.
STABILIZER_EFFECTS = {"Poloxamer": 0.0, "Polysorbate": -0.18, "Lecithin": 0.2}


def draw_blend_settings(batch_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Draw from `rng` the settings of `batch_count` batches. The components are whole percentages that sum to 100."""
    free_percent = 100 - MIN_COMPONENT_PERCENTS.sum()
    proportions = rng.dirichlet(np.ones(len(COMPONENT_COLUMNS)), batch_count)
    component_percents = MIN_COMPONENT_PERCENTS + np.floor(free_percent * proportions)
    component_percents[:, 0] += 100 - component_percents.sum(axis=1)
    settings = pd.DataFrame(component_percents, columns=COMPONENT_COLUMNS)
    settings[SPEED_COLUMN] = 100.0 * rng.integers(4, 17, batch_count)
    settings[STABILIZER_COLUMN] = rng.choice(list(STABILIZER_EFFECTS), batch_count)
    return settings


def simulate_blend_responses(settings: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return `settings` with a size and an encapsulation efficiency for each row, with noise from `rng`.

    Surfactant and stirring make the particles smaller, but lower the encapsulation efficiency.
    """
    lipid, oil, surfactant = settings[COMPONENT_COLUMNS].to_numpy().T / 100
    log_speed = np.log(settings[SPEED_COLUMN].to_numpy() / REFERENCE_SPEED_RPM)
    stabilizer_effect = settings[STABILIZER_COLUMN].map(STABILIZER_EFFECTS).to_numpy(float)
    size_noise, efficiency_noise = rng.standard_normal((2, len(settings)))
    log_relative_size = -2.2 * surfactant + 2.5 * (oil - 0.25) ** 2 - 0.35 * log_speed + stabilizer_effect
    sizes = 260 * np.exp(log_relative_size + 0.07 * size_noise)
    mean_logit = 0.3 + 11 * lipid * oil - 2.6 * surfactant - 0.9 * log_speed**2 - 0.3 * log_speed + stabilizer_effect
    efficiency_percents = 100 / (1 + np.exp(-(mean_logit + 0.18 * efficiency_noise)))
    return settings.assign(**{SIZE_COLUMN: sizes.round(1), EE_COLUMN: efficiency_percents.round(1)})


def simulate_blends(batch_count: int = 30, seed: int = 0) -> pd.DataFrame:
    """Simulate a table of `batch_count` batches with their settings and responses, with random draws from `seed`."""
    rng = np.random.default_rng(seed)
    table = simulate_blend_responses(draw_blend_settings(batch_count, rng), rng)
    table.insert(0, "Batch", [f"B{number:02}" for number in range(1, batch_count + 1)])
    return table.assign(Simulated="yes")
