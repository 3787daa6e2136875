"""Injectables on the ten splits of Bannigan et al. (2023): MAE over all test rows, averaged over the splits.

python benchmarks/published_splits.py
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from peers import build_partial_curve_features, compute_mae, predict_with_forest
from sets import DATASETS
from sklearn.model_selection import GroupShuffleSplit

import elute

INJECTABLES = DATASETS["injectables"]
# The study's design: ten random splits, each of which holds out a fifth of the groups.
SPLIT_COUNT = 10
TEST_FRACTION = 0.2
# The study's early-release columns, with their times in days. The last time ends the first day.
PUBLISHED_TIMES = {"T=0.25": 0.25, "T=0.5": 0.5, "T=1.0": 1.0}
CUTOFF_DAYS = 1


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """The information on early release that the models receive.

    Attributes
    ----------
    label
        Row label in the printed table.
    given_readings
        Readings that Elute receives through `given`.
    extra_features
        Additional feature columns of the forest. Elute is trained on them too if `given_readings` is None.
    """

    label: str
    given_readings: pd.DataFrame | None = None
    extra_features: pd.DataFrame | None = None


def build_scenarios(table: pd.DataFrame) -> list[Scenario]:
    """Build the four scenarios for `table`, the injectables."""
    # The authors interpolated these values from each whole curve, so they can depend on readings after the first day.
    published_table = replace(INJECTABLES, relative_path="injectables/Dataset_17_feat.xlsx").load_table()
    published_features = published_table[list(PUBLISHED_TIMES)]
    published_readings = pd.concat(
        table.assign(Time=days, Release=published_features[column]).drop_duplicates(INJECTABLES.curve)
        for column, days in PUBLISHED_TIMES.items()
    )
    return [
        Scenario(label="descriptors only"),
        Scenario(
            label="first day, as measured",
            given_readings=table[table["Time"] <= CUTOFF_DAYS],
            extra_features=build_partial_curve_features(table, INJECTABLES, CUTOFF_DAYS),
        ),
        Scenario(
            label="published first day, given", given_readings=published_readings, extra_features=published_features
        ),
        Scenario(label="published first day, as descriptors", extra_features=published_features),
    ]


def assign_group_per_curve(rows: pd.DataFrame) -> pd.DataFrame:
    """Put each curve of `rows` in a separate group, so that its prediction uses no readings of other test curves."""
    return rows.assign(**{INJECTABLES.group: rows[INJECTABLES.curve]})


def predict_scenario(
    scenario: Scenario, training: elute.Training, train_rows: pd.DataFrame, test_rows: pd.DataFrame
) -> elute.Prediction:
    """Predict `test_rows` with `training`, or with a new model of `train_rows` if `scenario` adds descriptors."""
    query = assign_group_per_curve(test_rows)
    if scenario.given_readings is not None:
        return elute.predict(training, query, given=assign_group_per_curve(scenario.given_readings))
    if scenario.extra_features is not None:
        extended_training = elute.train(train_rows.join(scenario.extra_features), **INJECTABLES.role_options)
        return elute.predict(extended_training, query.join(scenario.extra_features))
    return elute.predict(training, query)


def score_split(table: pd.DataFrame, scenarios: list[Scenario], seed: int) -> list[dict[str, str | float]]:
    """Return one record of scores for each of `scenarios`, on the split of `table` that `seed` selects."""
    splitter = GroupShuffleSplit(n_splits=1, test_size=TEST_FRACTION, random_state=seed)
    train_indices, test_indices = next(splitter.split(table, groups=table[INJECTABLES.group]))
    train_rows = table.iloc[train_indices]
    test_rows = table.iloc[test_indices]
    measured = test_rows["Release"]
    is_after_cutoff = test_rows["Time"] > CUTOFF_DAYS
    training = elute.train(train_rows, **INJECTABLES.role_options)

    records = []
    for scenario in scenarios:
        elute_prediction = predict_scenario(scenario, training, train_rows, test_rows)
        features = pd.concat([INJECTABLES.select_features(table), scenario.extra_features], axis=1)
        reference_predictions = predict_with_forest(
            features.loc[train_rows.index], train_rows["Release"], features.loc[test_rows.index]
        )
        # Elute constrains release to zero at time zero, so the forest gets the same constraint.
        reference_predictions = np.where(test_rows["Time"] > 0, reference_predictions, 0)
        record: dict[str, str | float] = {"given": scenario.label}
        for model_name, predicted in (("Elute", elute_prediction["Release_pred"]), ("forest", reference_predictions)):
            record[model_name] = compute_mae(measured, predicted)
            record[f"{model_name} after day 1"] = compute_mae(measured[is_after_cutoff], predicted[is_after_cutoff])
        record["90% coverage"] = elute_prediction.coverage["Release"]
        records.append(record)
    return records


def main() -> None:
    """Print the scores of each scenario, averaged over the splits."""
    table = INJECTABLES.load_table()
    scenarios = build_scenarios(table)
    records = []
    for seed in range(SPLIT_COUNT):
        records.extend(score_split(table, scenarios, seed))
    print(pd.DataFrame(records).groupby("given", sort=False).mean().round(4).to_string())


if __name__ == "__main__":
    main()
