"""The adapter that makes a user's scikit-learn regressor a member of an ensemble."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from elute.core.exceptions import EluteError
from elute.core.typing import FloatArray
from elute.estimators.spec import EstimatorSpec
from elute.estimators.training_rows import TrainingRows


@dataclass(frozen=True, kw_only=True)
class ExternalPredictor:
    """A fitted scikit-learn `regressor`. It has no codec, because only pickle could save it."""

    regressor: BaseEstimator

    def predict(self, features: FloatArray) -> FloatArray:
        """Predict one value for each row of `features`. Raise `EluteError` if that fails or is not finite."""
        try:
            predictions = np.asarray(self.regressor.predict(features), dtype=float).reshape(len(features))
        except (TypeError, ValueError) as error:
            reason = str(error).replace("`", "'")
            raise EluteError(
                f"{type(self.regressor).__name__}, given as `model`, could not predict: {reason}"
            ) from error
        if not np.isfinite(predictions).all():
            raise EluteError(
                f"{type(self.regressor).__name__}, given as `model`, predicted NaN or infinity. Check its parameters."
            )
        return predictions


class ExternalEstimator:
    """Fits clones of `regressor`. Each ``random_state`` in it that is None is set to `random_state`."""

    def __init__(self, regressor: BaseEstimator, random_state: int | None = None) -> None:
        self.regressor = regressor
        self.random_state = random_state

    def fit_predictor(self, rows: TrainingRows) -> ExternalPredictor:
        """Fit a clone to `rows`, with their weights if it accepts them. Raise `EluteError` if it rejects the rows."""
        regressor = clone(self.regressor)
        regressor.set_params(**dict.fromkeys(_find_unset_seed_parameters(regressor), self.random_state))
        weight_parameter = _find_weight_parameter(regressor)
        fit_parameters = {} if weight_parameter is None else {weight_parameter: rows.normalized_weights}
        try:
            regressor.fit(rows.features, rows.targets, **fit_parameters)
        except (TypeError, ValueError) as error:
            row_count, feature_count = rows.features.shape
            reason = str(error).replace("`", "'")
            raise EluteError(
                f"{type(regressor).__name__}, given as `model`, could not be fitted to an array of {row_count} rows "
                f"and {feature_count} encoded features: {reason}"
            ) from error
        return ExternalPredictor(regressor=regressor)


def is_regressor_instance(candidate: object) -> bool:
    """Return whether `candidate` is an instance of a scikit-learn regressor, or a pipeline that ends in one."""
    return isinstance(candidate, BaseEstimator) and bool(is_regressor(candidate))


def build_external_spec(regressor: BaseEstimator, name: str) -> EstimatorSpec:
    """Build the spec of `regressor` under `name`. Later changes to `regressor` do not affect it."""
    # A nonlinear transform of the features or the target would change the model that the user specified.
    return EstimatorSpec(
        name=name, title=name, create_estimator=partial(ExternalEstimator, clone(regressor)), is_linear=True
    )


def _find_unset_seed_parameters(regressor: BaseEstimator) -> list[str]:
    """Return the ``random_state`` parameters of `regressor` and its nested estimators that are None."""
    parameters = regressor.get_params(deep=True)
    return [name for name, value in parameters.items() if name.split("__")[-1] == "random_state" and value is None]


def _find_weight_parameter(regressor: BaseEstimator) -> str | None:
    """Return the keyword of ``regressor.fit`` for sample weights, or None. A pipeline weights its last step."""
    if not isinstance(regressor, Pipeline):
        return "sample_weight" if has_fit_parameter(regressor, "sample_weight") else None
    step_name, final_step = regressor.steps[-1]
    step_parameter = _find_weight_parameter(final_step)
    return None if step_parameter is None else f"{step_name}__{step_parameter}"
