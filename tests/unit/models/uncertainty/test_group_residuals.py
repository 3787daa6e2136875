"""Correction of predictions by earlier results from the same study."""

import numpy as np
import pandas as pd
import pytest

import elute

STUDY_COUNT = 30
ROWS_PER_STUDY = 6
ROW_COUNT = STUDY_COUNT * ROWS_PER_STUDY


def compute_mean_interval_width(prediction):
    return (prediction["EE_upper"] - prediction["EE_lower"]).mean()


@pytest.mark.slow
def test_first_rows_of_study_reduce_error_and_interval_width():
    rng = np.random.default_rng(0)
    study_indices = np.repeat(np.arange(STUDY_COUNT), ROWS_PER_STUDY)
    lipid_fractions = rng.uniform(0, 1, ROW_COUNT)
    table = pd.DataFrame(
        {
            "Study": [f"S{index}" for index in study_indices],
            "Lipid": lipid_fractions.round(2),
            "PVA": rng.integers(1, 4, ROW_COUNT),
        }
    )
    study_effects = rng.normal(0, 12, STUDY_COUNT)[study_indices]
    table["EE"] = (50 + 15 * lipid_fractions + study_effects + rng.normal(0, 1.5, ROW_COUNT)).round(1)
    is_early_row = np.arange(ROW_COUNT) % ROWS_PER_STUDY < 2
    is_new_study = study_indices >= 20
    query = table[is_new_study & ~is_early_row]
    training = elute.train(table[~is_new_study])

    unconditioned = elute.predict(training, query)
    conditioned = elute.predict(training, query, given=table[is_new_study & is_early_row])
    retrained = elute.predict(elute.train(table[~is_new_study | is_early_row]), query)

    assert conditioned.scores["EE"].mae < 0.5 * unconditioned.scores["EE"].mae
    assert retrained.scores["EE"].mae < 0.5 * unconditioned.scores["EE"].mae
    assert compute_mean_interval_width(conditioned) < 0.5 * compute_mean_interval_width(unconditioned)
    assert conditioned.coverage["EE"] > 0.75
