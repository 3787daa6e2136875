"""Strategies that select the next batch of a campaign from a pool: Elute and its references."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from campaign_pools import RunPool
from sklearn.ensemble import RandomForestRegressor

import elute
from elute.core.typing import FloatArray, IntArray


class Strategy(Protocol):
    """A rule for selecting runs."""

    def select_runs(self, completed_indices: list[int], candidate_indices: IntArray, run_count: int) -> IntArray:
        """Select `run_count` of `candidate_indices`, best first, given the outcomes of `completed_indices`."""


@dataclass(frozen=True, kw_only=True)
class EluteStrategy:
    """`elute.suggest` for `goals`, with a `model` that was trained on the first `initial_run_count` completed runs."""

    pool: RunPool
    model: elute.Model
    goals: list[str]
    initial_run_count: int

    def suggest_runs(
        self, completed_indices: list[int], candidate_indices: IntArray, run_count: int, **options: float
    ) -> pd.DataFrame:
        """Return the table of `elute.suggest` with `options`. Runs completed since training are passed as `given`."""
        later_indices = completed_indices[self.initial_run_count :]
        given = self.pool.build_results_table(later_indices) if later_indices else None
        candidates = self.pool.settings.loc[candidate_indices].assign(Run=candidate_indices)
        suggestion = elute.suggest(
            self.model, goal=self.goals, candidates=candidates, given=given, n=run_count, **options
        )
        return suggestion.table

    def select_runs(self, completed_indices: list[int], candidate_indices: IntArray, run_count: int) -> IntArray:
        return self.suggest_runs(completed_indices, candidate_indices, run_count)["Run"].to_numpy(dtype=int)


@dataclass(frozen=True, kw_only=True)
class RandomStrategy:
    """Uniform sampling without replacement."""

    rng: np.random.Generator

    def select_runs(self, completed_indices: list[int], candidate_indices: IntArray, run_count: int) -> IntArray:
        return self.rng.choice(candidate_indices, run_count, replace=False)


@dataclass(frozen=True, kw_only=True)
class SpaceFillingStrategy:
    """Greedy maximin selection: each run is the farthest in `features` from all runs before it."""

    features: FloatArray

    def select_runs(self, completed_indices: list[int], candidate_indices: IntArray, run_count: int) -> IntArray:
        selected_indices = list(completed_indices)
        for _ in range(run_count):
            differences = self.features[candidate_indices, None] - self.features[selected_indices]
            nearest_squared_distances = (differences**2).sum(axis=2).min(axis=1)
            selected_indices.append(candidate_indices[nearest_squared_distances.argmax()])
        return np.array(selected_indices[-run_count:])


@dataclass(frozen=True, kw_only=True)
class ForestStrategy:
    """Ranking by the number of trees of a random forest whose prediction meets the goal. `rng` breaks ties."""

    pool: RunPool
    features: FloatArray
    seed: int
    rng: np.random.Generator

    def select_runs(self, completed_indices: list[int], candidate_indices: IntArray, run_count: int) -> IntArray:
        forest = RandomForestRegressor(n_estimators=100, max_features="sqrt", random_state=self.seed)
        forest.fit(self.features[completed_indices], self.pool.outcomes.loc[completed_indices])
        vote_counts = np.zeros(len(candidate_indices), int)
        for tree in forest:
            predicted = pd.DataFrame(tree.predict(self.features[candidate_indices]), columns=self.pool.outcomes.columns)
            vote_counts += self.pool.is_within_limits(predicted)
        # The noise is below one vote, so it only reorders ties.
        noise = self.rng.random(len(candidate_indices)) / 2
        return candidate_indices[np.argsort(-vote_counts - noise)[:run_count]]


class BaybeStrategy:
    """BayBE's default recommender, with a bell-shaped desirability that is centered on each outcome's limits."""

    def __init__(self, pool: RunPool, seed: int) -> None:
        """Build the search space and the targets of `pool`, and set BayBE's global random state from `seed`."""
        from baybe.searchspace import SubspaceDiscrete
        from baybe.targets import NumericalTarget
        from baybe.utils.random import set_random_seed

        set_random_seed(seed)
        varying_settings = pool.settings.loc[:, pool.settings.nunique() > 1]
        settings = varying_settings.fillna(pool.settings.median(numeric_only=True)).fillna("none")
        self.runs = settings.join(pool.outcomes)
        self.search_space = SubspaceDiscrete.from_dataframe(settings).to_searchspace()
        self.targets = []
        for name, limits in pool.limits.items():
            values = pool.outcomes[name]
            lower = max(limits.lower, values.min())
            upper = min(limits.upper, values.max())
            median_absolute_deviation = (values - values.median()).abs().median()
            sigma = max((upper - lower) / 2, median_absolute_deviation)
            self.targets.append(NumericalTarget.match_bell(name, match_value=(lower + upper) / 2, sigma=sigma))

    def select_runs(self, completed_indices: list[int], candidate_indices: IntArray, run_count: int) -> IntArray:
        from baybe import Campaign
        from baybe.objectives import DesirabilityObjective

        campaign = Campaign(
            self.search_space, DesirabilityObjective(self.targets), allow_recommending_already_measured=False
        )
        campaign.add_measurements(self.runs.loc[completed_indices])
        return campaign.recommend(run_count).index.to_numpy()
