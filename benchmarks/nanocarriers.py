"""Loading and encapsulation: accuracy, the physics model outside the training range, and speed.

python benchmarks/nanocarriers.py [accuracy] [extrapolation] [shapley] [protocol]

The speed benchmarks, `shapley` and `protocol`, require an idle machine.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
import optuna
import pandas as pd
import shap
from numpy.typing import ArrayLike
from peers import compute_mae, compute_rmse, predict_with_forest
from sets import DATA_DIRECTORY
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import KNNImputer
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits
from xgboost import XGBRegressor

import elute
from elute.core.typing import FloatArray
from elute.data.dataset import Dataset
from elute.datasets.nanocarriers import EE_COLUMN, LE_COLUMN, RATIO_COLUMN, SIZE_COLUMN, simulate_nanocarriers
from elute.explanation.feature_groups import FeatureGroups
from elute.explanation.shapley import compute_shapley_values
from elute.model_selection.splitters import assign_group_folds
from elute.models.base import Model
from elute.models.observations import Observations
from elute.preprocessing.features import Features
from elute.protocols.fitting import fit_and_predict
from elute.protocols.nanocarrier.estimators import STUDY_MODELS

# Columns of the public nanoparticle table.
TARGET_COLUMNS = ["EE", "LC"]
STUDY_COLUMN = "reference"

FOLD_COUNT = 5
GIVEN_RUNS_PER_STUDY = 2
# Number of random selections of the given runs in each fold.
GIVEN_SELECTION_COUNT = 5

EXTRAPOLATION_SEEDS = range(10, 14)
TEST_SEED_OFFSET = 100
SIMULATED_ROW_COUNT = 120
TRAINING_QUANTILE = 0.7

# Ten rows to explain and 24 background rows, evenly spaced over the 433 nanoparticles.
EXPLAINED_ROW_INDICES = np.arange(5, 433, 43)
BACKGROUND_ROW_INDICES = np.arange(0, 432, 18)
# Permutations per background row of the estimate that stands in for the exact Shapley values.
CONVERGED_PERMUTATION_COUNT = 100
SHAP_EVALUATION_BUDGETS = (250, 500, 1_000)


def load_nanoparticles() -> pd.DataFrame:
    """Read the public table of nanoparticle formulations."""
    return pd.read_csv(DATA_DIRECTORY / "nanoparticles" / "formulations.csv")


def score_prediction(
    label: str, prediction: elute.Prediction, table: pd.DataFrame, test_index: ArrayLike, known_index: ArrayLike
) -> pd.DataFrame:
    """Return the errors, labeled `label`, of `prediction` and of a forest for each target and row in `test_index`.

    The forest is trained on the rows `known_index` of `table`.
    """
    features = table.drop(columns=[*TARGET_COLUMNS, STUDY_COLUMN])
    error_tables = []
    for target in TARGET_COLUMNS:
        measured = table.loc[test_index, target]
        reference_predictions = predict_with_forest(
            features.loc[known_index], table.loc[known_index, target], features.loc[test_index]
        )
        errors = {
            "test": label,
            "target": target,
            "Elute": (prediction[f"{target}_pred"] - measured).abs(),
            "forest": (reference_predictions - measured).abs(),
            "coverage": measured.between(prediction[f"{target}_lower"], prediction[f"{target}_upper"]),
        }
        error_tables.append(pd.DataFrame(errors))
    return pd.concat(error_tables)


def benchmark_accuracy() -> None:
    """Print the MAE and coverage on held-out studies, with none and with two random runs of each study known."""
    table = load_nanoparticles()
    splitter = GroupKFold(FOLD_COUNT, shuffle=True, random_state=0)
    error_tables = []
    for train_index, test_index in splitter.split(table, groups=table[STUDY_COLUMN]):
        training = elute.train(table.loc[train_index])
        prediction = elute.predict(training, table.loc[test_index])
        error_tables.append(score_prediction("new study", prediction, table, test_index, train_index))
        for seed in range(GIVEN_SELECTION_COUNT):
            shuffled_rows = table.loc[test_index].sample(frac=1, random_state=seed)
            given_index = shuffled_rows.groupby(STUDY_COLUMN).head(GIVEN_RUNS_PER_STUDY).index
            query_index = np.setdiff1d(test_index, given_index)
            known_index = np.union1d(train_index, given_index)
            prediction = elute.predict(training, table.loc[query_index], given=table.loc[given_index])
            error_tables.append(score_prediction("two given", prediction, table, query_index, known_index))
            # Retraining is slow, so only the first selection is also added to the training data.
            if seed == 0:
                prediction = elute.predict(elute.train(table.loc[known_index]), table.loc[query_index])
                error_tables.append(score_prediction("two in training", prediction, table, query_index, known_index))
    print(pd.concat(error_tables).groupby(["test", "target"]).mean().round(3))


def score_extrapolation(column: str, seed: int) -> dict[str, str | float]:
    """Train on simulated rows up to `TRAINING_QUANTILE` of `column`, and return the MAE on new studies above it."""
    train_rows = simulate_nanocarriers(SIMULATED_ROW_COUNT, seed=seed, has_missing_values=False).drop(columns=LE_COLUMN)
    test_rows = simulate_nanocarriers(SIMULATED_ROW_COUNT, seed=seed + TEST_SEED_OFFSET, has_missing_values=False).drop(
        columns=LE_COLUMN
    )
    threshold = train_rows[column].quantile(TRAINING_QUANTILE)
    train_rows = train_rows[train_rows[column] <= threshold]
    test_rows = test_rows[test_rows[column] > threshold].drop(columns="Study")
    training = elute.train(train_rows, model="physics", descriptor=[SIZE_COLUMN, "Zeta potential (mV)"])
    reference_predictions = predict_with_forest(
        train_rows.drop(columns=[EE_COLUMN, "Study"]), train_rows[EE_COLUMN], test_rows.drop(columns=EE_COLUMN)
    )
    return {
        "beyond": column,
        "physics": elute.predict(training, test_rows).scores[EE_COLUMN].mae,
        "forest": compute_mae(test_rows[EE_COLUMN], reference_predictions),
    }


def benchmark_extrapolation() -> None:
    """Print the mean MAE of the physics model and a forest beyond the training range of drug ratio and of size."""
    records = [
        score_extrapolation(column, seed) for seed in EXTRAPOLATION_SEEDS for column in (RATIO_COLUMN, SIZE_COLUMN)
    ]
    print(pd.DataFrame(records).groupby("beyond").mean().round(2))


def benchmark_shapley() -> None:
    """Print the time and error of Elute's and `shap`'s Shapley values, for the same model and background rows."""
    table = load_nanoparticles()
    numeric_table = table.select_dtypes("number").assign(**{STUDY_COLUMN: table[STUDY_COLUMN]})
    model: Model = elute.train(numeric_table, target="EE").model
    inputs = Features.from_dataset(model.dataset)
    feature_groups = FeatureGroups.from_roles(model.roles)
    explained_rows = inputs.select_rows(EXPLAINED_ROW_INDICES)
    background_rows = inputs.select_rows(BACKGROUND_ROW_INDICES)

    def predict_inputs(query: Features) -> FloatArray:
        return model.predict_point("EE", query)

    def predict_matrix(X: FloatArray) -> FloatArray:
        return predict_inputs(
            Features(numeric=X, categorical=np.zeros((len(X), 0), str), is_condition=inputs.is_condition)
        )

    def explain_with_elute(seed: int, permutation_count: int) -> FloatArray:
        return compute_shapley_values(
            predict_inputs, feature_groups, explained_rows, background_rows, seed, permutation_count
        )[0]

    expected_values = explain_with_elute(seed=1, permutation_count=CONVERGED_PERMUTATION_COUNT)
    reference_explainer = shap.PermutationExplainer(predict_matrix, background_rows.numeric, seed=0)
    # The first call includes just-in-time compilation, which must not be timed.
    reference_explainer(explained_rows.numeric[:1])

    def explain_with_shap(evaluation_budget: int) -> FloatArray:
        return reference_explainer(explained_rows.numeric, max_evals=evaluation_budget, silent=True).values

    methods: dict[str, Callable[[], FloatArray]] = {"Elute": partial(explain_with_elute, seed=0, permutation_count=1)}
    for evaluation_budget in SHAP_EVALUATION_BUDGETS:
        methods[f"shap, {evaluation_budget}"] = partial(explain_with_shap, evaluation_budget)
    for label, compute_values in methods.items():
        start_time = time.perf_counter()
        actual_values = compute_values()
        seconds = time.perf_counter() - start_time
        print(f"{label:12} {seconds:6.2f} s, RMS error {compute_rmse(expected_values, actual_values):.4f}")


def build_reference_pipeline(regressor: BaseEstimator) -> TransformedTargetRegressor:
    """Wrap `regressor` with standardization of the features and target, and nearest-neighbor imputation."""
    steps = [("scaler", StandardScaler()), ("imputer", KNNImputer()), ("model", regressor)]
    return TransformedTargetRegressor(Pipeline(steps), transformer=StandardScaler())


def prefix_parameter_names(search_space: Mapping[str, Iterable[object]]) -> dict[str, list[object]]:
    """Address each hyperparameter of `search_space` to the regressor inside `build_reference_pipeline`."""
    return {f"regressor__model__{name}": list(values) for name, values in search_space.items()}


def tune_with_reference(X: FloatArray, y: FloatArray, groups: pd.Series) -> dict[str, float]:
    """Run the protocol's five searches with scikit-learn and Optuna, and return the best inner RMSE of each model.

    The grids and the trial counts are the protocol's. The folds are split by `groups`.
    """
    validation_options = {"cv": GroupKFold(FOLD_COUNT), "scoring": "neg_mean_squared_error"}
    mse_by_model = {}

    for name, regressor in {"RF": RandomForestRegressor(), "SVR": SVR(), "kNN": KNeighborsRegressor()}.items():
        grid = prefix_parameter_names(STUDY_MODELS[name].spec.search_space)
        grid_search = GridSearchCV(build_reference_pipeline(regressor), grid, **validation_options)
        mse_by_model[name] = -grid_search.fit(X, y, groups=groups).best_score_

    mlp_space = {
        "hidden_layer_sizes": [16, 32, (32, 16)],
        "activation": ["relu", "tanh"],
        "alpha": np.geomspace(1e-5, 1, 6),
    }
    random_search = RandomizedSearchCV(
        build_reference_pipeline(MLPRegressor()), prefix_parameter_names(mlp_space), n_iter=10, **validation_options
    )
    mse_by_model["MLP"] = -random_search.fit(X, y, groups=groups).best_score_

    def compute_xgboost_mse(trial: optuna.Trial) -> float:
        hyperparameters = {
            name: values[trial.suggest_int(name, 0, len(values) - 1)]
            for name, values in STUDY_MODELS["XGB"].spec.search_space.items()
        }
        pipeline = build_reference_pipeline(XGBRegressor(n_jobs=1, **hyperparameters))
        return -cross_val_score(pipeline, X, y, groups=groups, **validation_options).mean()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(compute_xgboost_mse, n_trials=20)
    mse_by_model["XGB"] = study.best_value
    return {name: mse**0.5 for name, mse in mse_by_model.items()}


def tune_with_elute(dataset: Dataset, observations: Observations) -> dict[str, float]:
    """Run the protocol's five searches on `observations` of `dataset`, and return the best inner RMSE of each model."""
    target = dataset.roles.targets[0]
    is_training = np.ones(len(observations), bool)
    folds = assign_group_folds(observations.group_index, FOLD_COUNT, 0)
    rmse_by_model = {}
    for name, config in STUDY_MODELS.items():
        result = fit_and_predict(
            config.spec, observations, target, is_training, folds, config.search_method, config.budget, 0
        )
        rmse_by_model[name] = result["rmse"]
    return rmse_by_model


def compare_searches(label: str, table: pd.DataFrame, target_column: str, study_column: str) -> None:
    """Print, after `label`, the time and inner RMSE of Elute's and the reference searches on `table`."""
    dataset = elute.read(table, target=target_column)
    observations = Observations.from_dataset(dataset, dataset.roles.targets[0])
    start_time = time.perf_counter()
    elute_rmse = tune_with_elute(dataset, observations)
    elute_seconds = time.perf_counter() - start_time

    start_time = time.perf_counter()
    measured_rows = dataset.table.dropna(subset=target_column)
    X = pd.get_dummies(measured_rows[list(dataset.roles.features)], dtype=float).to_numpy()
    reference_rmse = tune_with_reference(X, measured_rows[target_column].to_numpy(), measured_rows[study_column])
    reference_seconds = time.perf_counter() - start_time

    print(
        f"{label}: {elute_seconds:.1f} s against {reference_seconds:.1f} s, "
        f"{reference_seconds / elute_seconds:.1f} times. Inner RMSE:"
    )
    print(pd.DataFrame({"Elute": elute_rmse, "scikit-learn": reference_rmse}).T.round(2), flush=True)


def benchmark_protocol() -> None:
    """Compare one round of the protocol's five searches on one thread, on simulated and on real data."""
    threadpool_limits(1)
    compare_searches("simulated", simulate_nanocarriers(), EE_COLUMN, "Study")
    compare_searches("real", load_nanoparticles(), "EE", STUDY_COLUMN)


def main() -> None:
    """Run the parts that the command line selects."""
    benchmarks = {
        "accuracy": benchmark_accuracy,
        "extrapolation": benchmark_extrapolation,
        "shapley": benchmark_shapley,
        "protocol": benchmark_protocol,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(benchmarks))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in options.parts:
        benchmarks[part]()


if __name__ == "__main__":
    main()
