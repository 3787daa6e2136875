"""Count the missed leaks and the wrongly excluded factors in simulated tables with neutral headers.

Usage: python benchmarks/leakage.py [SEED_COUNT [FIRST_SEED]]
"""

import itertools
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import elute

DEFAULT_SEED_COUNT = 40
# Each table has one column under test.
TESTED_HEADER = "Z"
TIMES = np.array([0.5, 1, 2, 4, 6, 8, 12])


def make_mass_balance(
    rng: np.random.Generator, *, decimals: int = 2, typo_count: int = 0, totals: tuple[int, ...] = (20, 40, 60)
) -> pd.DataFrame:
    """Return batches with a random EE, and the free drug from which it was calculated."""
    row_count = rng.integers(12, 31)
    total = rng.choice(totals, row_count)
    efficiency = rng.uniform(40, 90, row_count)
    free = (total * (1 - efficiency / 100)).round(decimals)
    free[rng.choice(row_count, typo_count, replace=False)] *= rng.choice([0.1, 1.5, 10], typo_count)
    other_factor = rng.uniform(1, 5, row_count).round(1)
    return pd.DataFrame({"A": other_factor, "B": total, "Z": free, "EE (%)": efficiency.round(1)})


def make_strong_factor(rng: np.random.Generator, *, decimals: int, is_saturating: bool) -> pd.DataFrame:
    """Return batches whose EE depends mainly on the tested factor, with an error of 1 to 3 points."""
    row_count = rng.integers(12, 31)
    factor = rng.uniform(2, 12, row_count).round(decimals)
    total = rng.choice([2, 4, 6], row_count)
    efficiency = 95 * factor / (factor + total) if is_saturating else 30 + 5 * factor - total
    efficiency = efficiency + rng.normal(0, rng.uniform(1, 3), row_count)
    other_factor = rng.uniform(1, 5, row_count).round(1)
    return pd.DataFrame({"A": other_factor, "B": total, "Z": factor, "EE (%)": efficiency.round(1).clip(0, 100)})


def make_curves(rng: np.random.Generator, *, kind: str) -> pd.DataFrame:
    """Return noisy first-order curves, with a constant of each or with a factor that about equals its half-life."""
    curve_count = 12
    factors = {
        "series": np.arange(1, curve_count + 1) / 2 + 1,
        "round": rng.choice([1.5, 2, 2.5, 3, 4, 5, 6, 7.5], curve_count),
        "continuous": rng.uniform(1.5, 8, curve_count).round(2),
    }
    factor = factors.get(kind, factors["continuous"])
    rates = np.log(2) / (factor * rng.lognormal(0, 0.04, curve_count))
    release = (-100 * np.expm1(-np.outer(rates, TIMES)) + rng.normal(0, 1, (curve_count, len(TIMES)))).clip(0.1, 99)
    release = release.round(1)
    half_lives = np.array([np.interp(50, np.maximum.accumulate(curve), TIMES) for curve in release])
    constants = {
        "Higuchi": (release @ np.sqrt(TIMES) / TIMES.sum()).round(2),
        "t50 in min": (60 * half_lives).round(),
        "t50 rounded": half_lives.round(),
        "true rate": rates.round(3),
    }
    recipes = pd.DataFrame({"A": np.resize([1, 2, 3], curve_count), "Z": constants.get(kind, factor)})
    table = recipes.assign(Formulation=[f"F{index}" for index in range(curve_count)])
    return table.merge(pd.DataFrame({"Time (h)": TIMES}), how="cross").assign(**{"Release (%)": release.ravel()})


def make_factorial(rng: np.random.Generator, *, is_response: bool, is_last: bool) -> pd.DataFrame:
    """Return a 3 × 3 × 2 factorial design with another response, or with an independent covariate."""
    table = pd.DataFrame(itertools.product([1, 2, 3], [10, 20, 30], [5, 8]), columns=["A", "B", "C"])
    batch_effect = rng.normal(0, 1, len(table))
    table["Z"] = (20 + batch_effect + (3 * table["A"] if is_response else 0)).round(2)
    table["EE (%)"] = (40 + table["B"] + 3 * batch_effect + rng.normal(0, 1, len(table))).round(1)
    return table[["A", "B", "C", "EE (%)", "Z"]] if is_last else table


SCENARIOS: dict[str, Callable[[np.random.Generator], pd.DataFrame]] = {
    "leak: mass balance": make_mass_balance,
    "leak: mass balance, one typo": partial(make_mass_balance, typo_count=1),
    "leak: mass balance, whole mg": partial(make_mass_balance, decimals=0),
    "leak: mass balance, whole mg, one typo": partial(make_mass_balance, decimals=0, typo_count=1),
    "leak: fixed total, one typo": partial(make_mass_balance, typo_count=1, totals=(20,)),
    "leak: fixed total, whole mg": partial(make_mass_balance, decimals=0, totals=(20,)),
    **{
        f"leak: {kind}": partial(make_curves, kind=kind)
        for kind in ("Higuchi", "t50 in min", "t50 rounded", "true rate")
    },
    "leak: response after the target": partial(make_factorial, is_response=True, is_last=True),
    "leak: response before the target": partial(make_factorial, is_response=True, is_last=False),
    "factor: linear": partial(make_strong_factor, decimals=2, is_saturating=False),
    "factor: linear, whole numbers": partial(make_strong_factor, decimals=0, is_saturating=False),
    "factor: saturating": partial(make_strong_factor, decimals=2, is_saturating=True),
    "factor: saturating, whole numbers": partial(make_strong_factor, decimals=0, is_saturating=True),
    **{f"factor: equals t50, {kind}": partial(make_curves, kind=kind) for kind in ("series", "round", "continuous")},
    "factor: covariate of a design": partial(make_factorial, is_response=False, is_last=False),
}


def classify_outcome(table: pd.DataFrame) -> str:
    """Return what `elute.read` does with the tested column of `table`."""
    try:
        roles = elute.read(table).roles
    except elute.EluteError as error:
        if f"'{TESTED_HEADER}'" not in str(error):
            raise
        return "asked"
    return "kept" if TESTED_HEADER in roles.features else "excluded"


def main() -> None:
    """Print the outcomes of each scenario."""
    seed_count = int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_SEED_COUNT
    first_seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    seeds = range(first_seed, first_seed + seed_count)
    counts = {
        name: Counter(classify_outcome(make_table(np.random.default_rng(seed))) for seed in seeds)
        for name, make_table in SCENARIOS.items()
    }
    table = pd.DataFrame(counts).T.reindex(columns=["excluded", "asked", "kept"]).fillna(0).astype(int)
    print(f"Simulated tables, {seed_count} of each kind\n{table.to_string()}")


if __name__ == "__main__":
    main()
