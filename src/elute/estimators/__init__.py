"""Regressors on rows of standardized features, and the array-only predictors that they export.

regressors
    One module for each value of ``model=``, with a scikit-learn regressor and its spec.
base
    `Regressor`, the base class of those regressors.
spec
    `EstimatorSpec`, which says how an ensemble builds, feeds and tunes a regressor.
registry
    `ESTIMATORS`, which finds the modules in `regressors`.
external
    The adapter for a user's scikit-learn regressor.
training_rows
    The validated arrays that a regressor is fitted to.
predictors, trees, physics_informed
    Predictors that need only NumPy. Model files hold these, never a regressor.
physics_training
    The loss and the optimization of the physics-informed network.

Only `base`, `external` and the modules in `regressors` import scikit-learn when they are imported. Prediction from a
saved model and ``--help`` import none of them.

Adding an estimator
-------------------
Create one module in `regressors`. Its file name, with hyphens for underscores, is the estimator's name. It is then
available in ``--model``, the app, tuning, saving and loading, and the contract tests run on it. For example,
``regressors/ridge.py``::

    from dataclasses import dataclass

    from sklearn.linear_model import Ridge

    from elute.core.codec import ComponentCodec
    from elute.core.typing import FloatArray
    from elute.estimators.base import Regressor
    from elute.estimators.spec import EstimatorSpec
    from elute.estimators.training_rows import TrainingRows


    @dataclass(frozen=True, kw_only=True)
    class LinearPredictor:
        intercept: float
        coefficients: FloatArray

        def predict(self, features: FloatArray) -> FloatArray:
            return self.intercept + features @ self.coefficients


    class RidgeRegressor(Regressor):
        def __init__(self, alpha: float = 1.0) -> None:
            self.alpha = alpha

        def fit_predictor(self, rows: TrainingRows) -> LinearPredictor:
            ridge = Ridge(alpha=self.alpha).fit(rows.features, rows.targets, rows.weights)
            return LinearPredictor(intercept=float(ridge.intercept_), coefficients=ridge.coef_)


    SPEC = EstimatorSpec(
        name="ridge",
        title="ridge regression",
        create_estimator=RidgeRegressor,
        search_space={"alpha": [0.1, 1.0, 10.0]},
        codecs=(
            ComponentCodec(
                component_type=LinearPredictor,
                type_name="linear_predictor",
                attribute_by_key={"intercept": "intercept", "coefficients": "coefficients"},
            ),
        ),
    )

Notes
-----
The contract tests apply scikit-learn's estimator checks, which require an R² above 0.5 on a linear problem, and require
smooth release curves.

A regressor that draws random numbers takes a ``random_state`` parameter, and calls `Regressor.resolve_seed`.

Omit the predictor and ``codecs`` if a class in `predictors` or `trees` can hold the fit. Loading a model with a
predictor that is defined in `regressors` imports its module, and with it scikit-learn. To avoid that start-up time,
move the predictor to `predictors` and its codec to `elute.serialization.codecs.estimators`; saved files stay valid.
"""
