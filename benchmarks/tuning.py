"""Tuning on the coatings: its speed compared with a scikit-learn script, and a comparison of the search algorithms.

python benchmarks/tuning.py [speed] [searches] [long] [--seeds N] [--first-seed N]

Requires Linux and an idle machine.
"""

import argparse
import resource
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sets import DATA_DIRECTORY
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import AdaBoostRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits
from timing import KILOBYTES_PER_MEGABYTE
from xgboost import XGBRegressor

import elute
from elute.core.typing import FloatArray, IntArray
from elute.data.schema import Target
from elute.estimators.registry import ESTIMATORS
from elute.model_selection.budget import SearchBudget
from elute.model_selection.search import OPTIMIZERS, minimize_cost
from elute.model_selection.splitters import assign_group_folds
from elute.models.observations import Observations
from elute.models.training.tuning import Tuner

FOLD_COUNT = 3
SELECTED_BAND_COUNT = 20
LONG_BUDGET = SearchBudget(iterations=200, population=30)

# The reference AdaBoost uses scikit-learn's default depth of 3, so Elute's depth is fixed to match.
ELUTE_ESTIMATORS = {
    "XGBoost": ESTIMATORS["xgboost"],
    "AdaBoost": replace(ESTIMATORS["adaboost"], search_space={**ESTIMATORS["adaboost"].search_space, "max_depth": [3]}),
}
REFERENCE_DIMENSION_COUNTS = {"XGBoost": 7, "AdaBoost": 2}


class Evaluation(NamedTuple):
    """The time since the start of a search at which a candidate was evaluated, and an inner RMSE."""

    elapsed_seconds: float
    rmse: float


@dataclass(frozen=True, kw_only=True)
class TuningProblem:
    """The coatings, in Elute's representation and as a matrix for scikit-learn.

    Attributes
    ----------
    target, observations
        The release target and its observations.
    feature_matrix
        One row for each observation: its time, its one-hot encoded medium, and then its spectrum.
    first_band_index
        Index of the first spectral column of `feature_matrix`.
    """

    target: Target
    observations: Observations
    feature_matrix: FloatArray
    first_band_index: int

    def assign_folds(self, seed: int) -> IntArray:
        """Return the fold index of each observation, for the grouped split that `seed` selects."""
        return assign_group_folds(self.observations.group_index[self.observations.curve_index], FOLD_COUNT, seed)


def load_problem() -> TuningProblem:
    """Read the coatings and their spectra."""
    directory = DATA_DIRECTORY / "coatings"
    dataset = elute.read(directory / "release.csv", spectra=directory / "spectra.csv")
    target = dataset.roles.targets[0]
    observations = Observations.from_dataset(dataset, target)
    inputs = observations.features
    curve_indices = observations.curve_index
    condition_features = np.column_stack([observations.time, pd.get_dummies(inputs.categorical[curve_indices, 0])])
    return TuningProblem(
        target=target,
        observations=observations,
        feature_matrix=np.hstack([condition_features, inputs.spectra[inputs.spectrum_index[curve_indices]]]),
        first_band_index=condition_features.shape[1],
    )


def tune_with_elute(
    problem: TuningProblem, estimator_name: str, search_name: str, budget: SearchBudget, seed: int
) -> list[Evaluation]:
    """Tune `estimator_name` on `problem` with Elute's tuner, and return the best RMSE so far after each candidate."""
    start_time = time.perf_counter()
    evaluations = []
    spec = replace(ELUTE_ESTIMATORS[estimator_name], divides_by_full_scale=True)
    tuner = Tuner(spec, problem.observations, problem.target, problem.assign_folds(seed), seed)

    def compute_cost(point: FloatArray, cost_to_beat: float) -> float:
        cost = tuner.compute_cost(point, cost_to_beat)
        evaluations.append(Evaluation(elapsed_seconds=time.perf_counter() - start_time, rmse=tuner.best.rmse))
        return cost

    minimize_cost(search_name, compute_cost, len(tuner.space), budget, seed)
    return evaluations


def build_reference_regressor(estimator_name: str, point: FloatArray, seed: int) -> AdaBoostRegressor | XGBRegressor:
    """Build the regressor `estimator_name` with the hyperparameters that `point`, in the unit cube, encodes."""
    tree_count = round(50 + 650 * point[0])
    learning_rate = 0.01 * 80 ** point[1]
    if estimator_name == "AdaBoost":
        return AdaBoostRegressor(n_estimators=tree_count, learning_rate=learning_rate, random_state=seed)
    return XGBRegressor(
        n_estimators=tree_count,
        learning_rate=learning_rate,
        max_depth=round(2 + 8 * point[2]),
        colsample_bytree=0.5 + point[3] / 2,
        subsample=0.5 + point[4] / 2,
        reg_alpha=point[5],
        reg_lambda=point[6],
        n_jobs=1,
        random_state=seed,
    )


def tune_with_reference(
    problem: TuningProblem, estimator_name: str, search_name: str, budget: SearchBudget, seed: int
) -> list[Evaluation]:
    """Tune `estimator_name` on `problem` with one `cross_val_score` per candidate, and return each candidate's RMSE.

    The ranges, folds and pooled RMSE are those of `tune_with_elute`.
    """
    start_time = time.perf_counter()
    evaluations = []
    row_folds = problem.assign_folds(seed)

    def compute_cost(point: FloatArray, _cost_to_beat: float) -> float:
        band_selector = SelectKBest(f_regression, k=SELECTED_BAND_COUNT)
        band_columns = slice(problem.first_band_index, None)
        pipeline = make_pipeline(
            MinMaxScaler(),
            ColumnTransformer([("bands", band_selector, band_columns)], remainder="passthrough"),
            build_reference_regressor(estimator_name, point, seed),
        )
        fold_scores = cross_val_score(
            pipeline,
            problem.feature_matrix,
            problem.observations.value,
            cv=PredefinedSplit(row_folds),
            scoring="neg_mean_squared_error",
        )
        rmse = np.sqrt(-np.average(fold_scores, weights=np.bincount(row_folds)))
        evaluations.append(Evaluation(elapsed_seconds=time.perf_counter() - start_time, rmse=rmse))
        return rmse

    minimize_cost(search_name, compute_cost, REFERENCE_DIMENSION_COUNTS[estimator_name], budget, seed)
    return evaluations


def compare_speed(problem: TuningProblem, estimator_name: str, seed: int) -> None:
    """Print the time and RMSE of both tuners for `estimator_name`, with Puma for an even `seed` and otherwise kite."""
    search_name = "puma" if seed % 2 == 0 else "kite"
    reference_evaluations = tune_with_reference(problem, estimator_name, search_name, SearchBudget(), seed)
    elute_evaluations = tune_with_elute(problem, estimator_name, search_name, SearchBudget(), seed)
    reference_best = min(reference_evaluations, key=lambda evaluation: evaluation.rmse)
    reference_seconds = reference_evaluations[-1].elapsed_seconds
    elute_seconds, elute_rmse = elute_evaluations[-1]
    seconds_to_reference_rmse = next(
        (evaluation.elapsed_seconds for evaluation in elute_evaluations if evaluation.rmse <= reference_best.rmse),
        np.inf,
    )
    print(
        f"{estimator_name}, {search_name}, seed {seed}: script {reference_best.rmse:.4f} in {reference_seconds:.1f} s "
        f"(first at {reference_best.elapsed_seconds:.1f} s); Elute {elute_rmse:.4f} in {elute_seconds:.1f} s "
        f"({reference_seconds / elute_seconds:.1f} times), and the script's score at {seconds_to_reference_rmse:.2f} s",
        flush=True,
    )


def compare_searches(problem: TuningProblem, seeds: range) -> None:
    """Print the mean time and RMSE over `seeds` of each learner and search algorithm, at the default budget."""
    records = []
    for estimator_name in ELUTE_ESTIMATORS:
        for search_name in OPTIMIZERS:
            for seed in seeds:
                seconds, rmse = tune_with_elute(problem, estimator_name, search_name, SearchBudget(), seed)[-1]
                records.append({"learner": estimator_name, "search": search_name, "seconds": seconds, "rmse": rmse})
    print(pd.DataFrame(records).groupby(["learner", "search"]).mean().round(4))


def benchmark_long_search(problem: TuningProblem, estimator_name: str) -> None:
    """Tune `estimator_name` with Puma and `LONG_BUDGET`, and print the RMSE, the time and the process's peak memory."""
    seconds, rmse = tune_with_elute(problem, estimator_name, "puma", LONG_BUDGET, seed=0)[-1]
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / KILOBYTES_PER_MEGABYTE
    print(
        f"{estimator_name}, Puma, {LONG_BUDGET.iterations} iterations of {LONG_BUDGET.population}: "
        f"RMSE {rmse:.4f} in {seconds:.0f} s; peak {peak_megabytes:.0f} MB"
    )


def main() -> None:
    """Run the parts that the command line selects, on one thread."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "searches", "long"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    threadpool_limits(1)
    problem = load_problem()

    if "speed" in options.parts:
        for estimator_name in ELUTE_ESTIMATORS:
            for seed in seeds:
                compare_speed(problem, estimator_name, seed)
    if "searches" in options.parts:
        compare_searches(problem, seeds)
    if "long" in options.parts:
        for estimator_name in ELUTE_ESTIMATORS:
            benchmark_long_search(problem, estimator_name)


if __name__ == "__main__":
    main()
