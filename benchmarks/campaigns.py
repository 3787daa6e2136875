"""Replayed campaigns: from 20 runs that fail a hard goal, select five at a time from a pool until one meets the goal.

python benchmarks/campaigns.py [SET ...] [--seeds N] [--first-seed N] [--baybe]

Elute is trained once, and receives later results through `given`. BayBE must be installed for --baybe.
"""

import argparse
import time
import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from campaign_pools import POOL_LOADERS, RunPool
from campaign_strategies import (
    BaybeStrategy,
    EluteStrategy,
    ForestStrategy,
    RandomStrategy,
    SpaceFillingStrategy,
    Strategy,
)

import elute
from elute.core.typing import BoolArray, IntArray

INITIAL_RUN_COUNT = 20
BATCH_SIZE = 5
MAX_ADDITIONAL_RUN_COUNT = 60
# Length of the ranking in which successes are counted.
TOP_RUN_COUNT = 20
CALIBRATION_RUN_COUNT = 100
# Bins exclude their left edge, so the first edge is negative to include a probability of zero.
PROBABILITY_BIN_EDGES = [-1, 0.2, 0.4, 0.6, 0.8, 1]


class CampaignResult(NamedTuple):
    """The number of runs up to and including the first success, and the mean time to select a batch."""

    run_count: int
    seconds_per_batch: float


class ReplayResult(NamedTuple):
    """The scores of one seed by label, and Elute's stated probability and the actual success of individual runs."""

    scores: dict[str, float]
    calibration: pd.DataFrame


def run_campaign(strategy: Strategy, initial_indices: list[int], is_success: BoolArray) -> CampaignResult:
    """Add batches from `strategy` to `initial_indices` until a run meets the goal, as marked in `is_success`.

    The runs of a batch count in the order selected. A campaign without success counts `MAX_ADDITIONAL_RUN_COUNT + 1`.
    """
    start_time = time.perf_counter()
    added_indices: list[int] = []
    batch_count = 0
    while not is_success[added_indices].any() and len(added_indices) < MAX_ADDITIONAL_RUN_COUNT:
        completed_indices = initial_indices + added_indices
        candidate_indices = np.setdiff1d(np.arange(len(is_success)), completed_indices)
        added_indices.extend(strategy.select_runs(completed_indices, candidate_indices, BATCH_SIZE))
        batch_count += 1
    first_success_index = int(np.argmax(np.append(is_success[added_indices], True)))
    return CampaignResult(
        run_count=first_success_index + 1, seconds_per_batch=(time.perf_counter() - start_time) / batch_count
    )


def evaluate_median_goal(
    strategy: EluteStrategy, initial_indices: list[int], candidate_indices: IntArray
) -> pd.DataFrame:
    """Return the stated probability and success of `candidate_indices` for a goal that half of `initial_indices` meet.

    The probabilities of the hard goals are mostly low, so this goal tests the calibration of high ones.
    """
    outcome_name = next(iter(strategy.pool.limits))
    outcomes = strategy.pool.outcomes[outcome_name]
    median = outcomes[initial_indices].median()
    median_strategy = replace(strategy, goals=[f"{outcome_name}<={median}"])
    ranking = median_strategy.suggest_runs(initial_indices, candidate_indices, len(candidate_indices), explore=0)
    is_success = outcomes[ranking["Run"].astype(int)].to_numpy() <= median
    return pd.DataFrame({"stated": ranking["probability"], "met": is_success, "goal": "median"})


def replay_campaigns(pool: RunPool, seed: int, *, include_baybe: bool) -> ReplayResult:
    """Run a campaign on `pool` with each strategy, all from the initial runs that `seed` selects."""
    rng = np.random.default_rng(seed)
    is_success = pool.is_within_limits(pool.outcomes)
    features = pool.encode_settings()
    initial_indices = rng.choice(np.flatnonzero(~is_success), INITIAL_RUN_COUNT, replace=False).tolist()
    goals = [f"{lower}<={name}<={upper}" for name, (lower, upper) in pool.limits.items()]
    targets = list(pool.limits) if pool.curve_readings is None else "Release"

    start_time = time.perf_counter()
    model = elute.train(pool.build_results_table(initial_indices), target=targets, id="Run").model
    scores = {"training seconds": time.perf_counter() - start_time}

    elute_strategy = EluteStrategy(pool=pool, model=model, goals=goals, initial_run_count=INITIAL_RUN_COUNT)
    forest_strategy = ForestStrategy(pool=pool, features=features, seed=seed, rng=rng)
    strategies: dict[str, Strategy] = {
        "Elute": elute_strategy,
        "random": RandomStrategy(rng=rng),
        "space-filling": SpaceFillingStrategy(features=features),
        "forest": forest_strategy,
    }
    if include_baybe:
        strategies["BayBE"] = BaybeStrategy(pool, seed)
    for name, strategy in strategies.items():
        result = run_campaign(strategy, initial_indices, is_success)
        scores[name] = result.run_count
        scores[f"{name} seconds"] = result.seconds_per_batch

    candidate_indices = np.setdiff1d(np.arange(len(is_success)), initial_indices)
    elute_ranking = elute_strategy.suggest_runs(initial_indices, candidate_indices, TOP_RUN_COUNT, explore=0)
    elute_successes = is_success[elute_ranking["Run"].astype(int)]
    forest_successes = is_success[forest_strategy.select_runs(initial_indices, candidate_indices, TOP_RUN_COUNT)]
    scores["Elute hits"] = elute_successes.sum()
    scores["forest hits"] = forest_successes.sum()

    hard_calibration = pd.DataFrame({"stated": elute_ranking["probability"], "met": elute_successes, "goal": "hard"})
    sampled_indices = np.sort(rng.permutation(candidate_indices)[:CALIBRATION_RUN_COUNT])
    median_calibration = evaluate_median_goal(elute_strategy, initial_indices, sampled_indices)
    return ReplayResult(scores=scores, calibration=pd.concat([hard_calibration, median_calibration]))


def print_summary(pool_name: str, pool: RunPool, results: list[ReplayResult]) -> None:
    """Print the mean scores of `results` on `pool`, and the success rate in each bin of stated probability."""
    success_count = pool.is_within_limits(pool.outcomes).sum()
    print(f"\n{pool_name}: {success_count} of {len(pool.outcomes)} meet the goal")
    print(pd.DataFrame([result.scores for result in results]).agg(["mean", "sem"]).round(2).T.to_string())
    calibration = pd.concat([result.calibration for result in results], ignore_index=True)
    bins = calibration.groupby(["goal", pd.cut(calibration["stated"], PROBABILITY_BIN_EDGES)])
    print(bins.agg(n=("met", "size"), stated=("stated", "mean"), met=("met", "mean")).round(2), flush=True)


def main() -> None:
    """Replay campaigns on the pools and seeds that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(POOL_LOADERS))
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--baybe", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for pool_name in options.sets:
        pool = POOL_LOADERS[pool_name]()
        results = [replay_campaigns(pool, seed, include_baybe=options.baybe) for seed in seeds]
        print_summary(pool_name, pool, results)


if __name__ == "__main__":
    main()
