"""Reference implementations that Elute is compared with: typical pandas, SciPy and scikit-learn scripts."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import curve_fit
from sets import BenchmarkDataset
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GroupKFold, RandomizedSearchCV

from elute.core.typing import FloatArray

MICROGRAMS_PER_MILLIGRAM = 1000
# The guidelines on f2 require 12 dosage units of each product, so each bootstrap sample has as many.
BOOTSTRAP_UNIT_COUNT = 12

# Takes the name of a target and a table, and returns one prediction for each row.
TargetPredictor = Callable[[str, pd.DataFrame], FloatArray]


class FeatureMatrices(NamedTuple):
    """Numeric training and test features with the same columns."""

    train: FloatArray
    test: FloatArray


def encode_features(train_features: pd.DataFrame, test_features: pd.DataFrame) -> FeatureMatrices:
    """One-hot encode text and impute missing values, with the levels and medians of `train_features`."""
    encoded_train = pd.get_dummies(train_features, dtype=float)
    encoded_test = pd.get_dummies(test_features, dtype=float).reindex(columns=encoded_train.columns, fill_value=0)
    medians = encoded_train.median().fillna(0)
    return FeatureMatrices(train=encoded_train.fillna(medians).to_numpy(), test=encoded_test.fillna(medians).to_numpy())


def predict_with_forest(train_features: pd.DataFrame, y: ArrayLike, test_features: pd.DataFrame) -> FloatArray:
    """Fit a 300-tree random forest to `train_features` and `y`, and predict each row of `test_features`."""
    matrices = encode_features(train_features, test_features)
    forest = RandomForestRegressor(n_estimators=300, max_features="sqrt", random_state=0, n_jobs=-1)
    return forest.fit(matrices.train, y).predict(matrices.test)


def predict_with_flaml(
    train_features: pd.DataFrame,
    y: ArrayLike,
    groups: pd.Series,
    test_features: pd.DataFrame,
    time_budget_seconds: float = 60,
) -> FloatArray:
    """Run FLAML on `train_features` and `y` with folds split by `groups`, and predict each row of `test_features`."""
    from flaml import AutoML

    matrices = encode_features(train_features, test_features)
    automl = AutoML()
    automl.fit(
        matrices.train,
        np.asarray(y),
        task="regression",
        metric="mae",
        time_budget=time_budget_seconds,
        eval_method="cv",
        split_type="group",
        groups=pd.factorize(groups)[0],
        seed=0,
        verbose=0,
    )
    return automl.predict(matrices.test)


def build_partial_curve_features(table: pd.DataFrame, dataset: BenchmarkDataset, cutoff_time: float) -> pd.DataFrame:
    """Describe the curve of each row of `table` by its readings up to `cutoff_time`.

    The features are the last such reading, its time, and the values interpolated at a quarter and half of that time.
    They are zero for a curve without such a reading. `dataset` names the columns of `table`.
    """
    feature_names = ["last time", "quarter", "half", "last value"]
    early_rows = table[table[dataset.time] <= cutoff_time].sort_values(dataset.time)
    features_by_curve = {}
    for curve_id, curve_rows in early_rows.groupby(dataset.curve):
        times = np.r_[0, curve_rows[dataset.time]]
        values = np.r_[0, curve_rows[dataset.target]]
        last_time = times[-1]
        features_by_curve[curve_id] = [last_time, *np.interp(last_time * np.array([0.25, 0.5, 1]), times, values)]
    default_features = [0] * len(feature_names)
    feature_rows = [features_by_curve.get(curve_id, default_features) for curve_id in table[dataset.curve]]
    return pd.DataFrame(feature_rows, index=table.index, columns=feature_names)


def compute_mae(measured: ArrayLike, predicted: ArrayLike) -> float:
    """Compute the mean absolute error of `predicted` against `measured`, matched by position."""
    return float(np.abs(np.asarray(measured) - np.asarray(predicted)).mean())


def compute_rmse(expected: ArrayLike, predicted: ArrayLike) -> float:
    """Compute the root mean squared error of `predicted` against `expected`, matched by position."""
    return float(np.sqrt(np.mean((np.asarray(predicted) - np.asarray(expected)) ** 2)))


def compute_cumulative_release(
    path: str | Path, volume: float | str, withdrawn: float | str, dose: float | str, slope: float, intercept: float
) -> pd.DataFrame:
    """Convert the absorbances in the CSV file `path` to percent released, corrected for sampling.

    The parameters are named as in `elute.release`: `volume` and `withdrawn` are in mL, `dose` is in mg, and `slope`
    and `intercept` give the absorbance of a concentration in µg/mL.
    """
    curves = []
    for _, curve_rows in pd.read_csv(path).groupby(["Formulation", "Replicate"]):
        concentration = (curve_rows["Absorbance"] - intercept) / slope / MICROGRAMS_PER_MILLIGRAM
        withdrawn_mass = (concentration * float(withdrawn)).cumsum().shift(fill_value=0)
        released_mass = concentration * float(volume) + withdrawn_mass
        curves.append(curve_rows.assign(Release=100 * released_mass / float(dose)))
    return pd.concat(curves)


def fit_release_laws(path: str | Path, **_unused_options: object) -> list[FloatArray]:
    """Fit five laws to each curve in the CSV file `path`, from one starting point each and without intervals."""
    equations_with_initial_parameters = [
        (lambda t, k: k * t, [1]),  # zero order
        (lambda t, k: 100 * (1 - np.exp(-k * t)), [0.1]),  # first order
        (lambda t, k: k * t**0.5, [10]),  # Higuchi
        (lambda t, k, n: k * t**n, [10, 0.5]),  # Korsmeyer-Peppas
        (lambda t, a, b: 100 * (1 - np.exp(-(t**b) / a)), [10, 1]),  # Weibull
    ]
    fitted_parameters = []
    for _, curve_rows in pd.read_csv(path).query("`Time (days)` > 0").groupby("Formulation"):
        for equation, initial_parameters in equations_with_initial_parameters:
            parameters, _ = curve_fit(
                equation,
                curve_rows["Time (days)"].to_numpy(),
                curve_rows["Release (%)"].to_numpy(),
                initial_parameters,
                bounds=(1e-9, np.inf),
                max_nfev=10_000,
            )
            fitted_parameters.append(parameters)
    return fitted_parameters


def bootstrap_f2_intervals(path: str | Path, resamples: int, **_unused_options: object) -> list[FloatArray]:
    """Compute a 90% percentile interval of f2 for each test product in the CSV file `path`.

    Each interval uses `resamples` bootstrap samples. No guideline's conditions are applied.
    """
    profiles_by_product = {
        product: rows.filter(like="Vessel").to_numpy().T for product, rows in pd.read_csv(path).groupby("Product")
    }
    reference_profiles = profiles_by_product.pop("Reference")
    rng = np.random.default_rng(0)
    intervals = []
    for test_profiles in profiles_by_product.values():
        f2_samples = []
        for _ in range(resamples):
            reference_mean = rng.choice(reference_profiles, BOOTSTRAP_UNIT_COUNT).mean(axis=0)
            test_mean = rng.choice(test_profiles, BOOTSTRAP_UNIT_COUNT).mean(axis=0)
            f2_samples.append(50 * np.log10(100 / np.sqrt(1 + np.mean((reference_mean - test_mean) ** 2))))
        intervals.append(np.percentile(f2_samples, [5, 95]))
    return intervals


def tune_forests(path: str | Path, target: Sequence[str], **_unused_options: object) -> TargetPredictor:
    """Tune a random forest for each column in `target` of the CSV file `path`, and return their predictor.

    Each search scores 20 candidates on five grouped folds and all cores, without nested validation or intervals.
    """
    table = pd.read_csv(path)
    groups = table["Study" if "Study" in table else "Batch"]
    non_feature_columns = [*target, "Study", "Formulation", "Batch", "Simulated"]
    features = pd.get_dummies(table.drop(columns=non_feature_columns, errors="ignore"))
    search = RandomizedSearchCV(
        RandomForestRegressor(),
        {"n_estimators": [100, 200, 300], "max_features": [0.3, 0.6, 1.0], "min_samples_leaf": [1, 2, 4]},
        n_iter=20,
        cv=GroupKFold(min(5, groups.nunique())),
        n_jobs=-1,
        random_state=0,
        scoring="neg_mean_absolute_error",
    )
    forests = {name: search.fit(features, table[name], groups=groups).best_estimator_ for name in target}

    def predict_target(target_name: str, query: pd.DataFrame) -> FloatArray:
        return forests[target_name].predict(pd.get_dummies(query).reindex(columns=features.columns, fill_value=0))

    return predict_target
