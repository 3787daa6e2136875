"""Intervals for held-out injectables after a flat first week, and given a few other curves of their group.

python benchmarks/conditioning.py [--seeds 1]

A flat curve has released under 20% by day 7, and a lag is a flat curve that later passes 60%. Selecting lags by their
outcome makes any forecast look too low, so all flat curves are scored too. The given curves of a group are chosen at
random, or are the first in the table, which are more alike.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sets import DATASETS
from sklearn.model_selection import GroupKFold

import elute

DATASET = DATASETS["injectables"]
FOLD_COUNT = 5
CUTOFF_DAY = 7
MAX_FLAT_RELEASE = 0.2
MIN_LAG_FINAL_RELEASE = 0.6
GIVEN_CURVE_COUNTS = (1, 3)
RANDOM_DRAW_COUNT = 3
# The largest PLGA group, whose curves differ much more than their descriptors suggest.
HETEROGENEOUS_GROUP = "LDC-PLGA"


def score_rows(model: elute.Model, rows: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """Predict `rows` from `given`, and return the group, curve, error, coverage and interval width of each."""
    table = elute.predict(model, rows, given=given).table
    measured = rows[DATASET.target]
    predicted, lower, upper = (table[DATASET.target + suffix] for suffix in ("_pred", "_lower", "_upper"))
    scores = {
        "MAE": (predicted - measured).abs(),
        "bias": predicted - measured,
        "90% coverage": measured.between(lower, upper),
        "width": upper - lower,
    }
    return rows[[DATASET.group, DATASET.curve]].assign(**scores)


def score_flat_starts(model: elute.Model, rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield the scores after `CUTOFF_DAY` of the flat PLGA curves in `rows`, and of the lags among them."""
    is_early = rows[DATASET.time] <= CUTOFF_DAY
    early_release = rows[DATASET.target].where(is_early).groupby(rows[DATASET.curve]).transform("max")
    is_flat = rows[DATASET.group].str.endswith("-PLGA") & (early_release < MAX_FLAT_RELEASE)
    if not (is_flat & ~is_early).any():
        return
    scores = score_rows(model, rows[is_flat & ~is_early], rows[is_flat & is_early])
    has_lag = rows.groupby(DATASET.curve)[DATASET.target].transform("max") > MIN_LAG_FINAL_RELEASE
    yield scores.assign(case="Flat first week")
    yield scores[has_lag[scores.index]].assign(case="Flat first week, lags only")


def score_given_curves(model: elute.Model, rows: pd.DataFrame, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
    """Yield the scores of the other curves of each group in `rows`, for each number and choice of given curves."""
    curves = rows.drop_duplicates(DATASET.curve)
    orders = [
        ("first", curves),
        *(("random", curves.sample(frac=1, random_state=rng)) for _ in range(RANDOM_DRAW_COUNT)),
    ]
    for given_count in GIVEN_CURVE_COUNTS:
        for order_name, ordered_curves in orders:
            is_given = rows[DATASET.curve].isin(ordered_curves.groupby(DATASET.group).head(given_count)[DATASET.curve])
            scores = score_rows(model, rows[~is_given], rows[is_given])
            case = f"{given_count} given, {order_name}"
            yield scores.assign(case=f"All groups, {case}")
            yield scores[scores[DATASET.group] == HETEROGENEOUS_GROUP].assign(case=f"{HETEROGENEOUS_GROUP}, {case}")


def main() -> None:
    """Print the mean scores of each case over grouped cross-validation with several seeds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    table = DATASET.load_table()
    score_tables: list[pd.DataFrame] = []
    for seed in range(parser.parse_args().seeds):
        rng = np.random.default_rng(seed)
        splitter = GroupKFold(FOLD_COUNT, shuffle=True, random_state=seed)
        for train_indices, test_indices in splitter.split(table, groups=table[DATASET.group]):
            model = elute.train(table.iloc[train_indices], **DATASET.role_options).model
            test_rows = table.iloc[test_indices].query(f"{DATASET.time} > 0")
            score_tables.extend([*score_flat_starts(model, test_rows), *score_given_curves(model, test_rows, rng)])
    cases = pd.concat(score_tables).groupby("case")
    summary = cases[["MAE", "bias", "90% coverage", "width"]].mean().assign(curves=cases[DATASET.curve].nunique())
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main()
