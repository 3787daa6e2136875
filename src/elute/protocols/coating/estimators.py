"""The coating study's models: XGBoost and AdaBoost, their hyperparameter searches, and their ensembles."""

from dataclasses import dataclass, replace

from elute.core.exceptions import InvalidParameterError
from elute.estimators.registry import ESTIMATORS
from elute.estimators.spec import EstimatorSpec
from elute.model_selection.search_space import SearchSpace, make_geometric_integer_grid, make_linear_grid
from elute.preprocessing.projection import SpectralFeatureConfig
from elute.protocols.coating.result import DAMSPHERE_MODEL


@dataclass(frozen=True, kw_only=True)
class BoostingModel:
    """The name of an estimator in the registry, and the name of its search, or None if it is not tuned."""

    estimator: str
    search: str | None


BOOSTING_MODELS = {
    "XGB": BoostingModel(estimator="xgboost", search=None),
    "ADA": BoostingModel(estimator="adaboost", search=None),
    "XGPO": BoostingModel(estimator="xgboost", search="puma"),
    "XGBW": BoostingModel(estimator="xgboost", search="kite"),
    "ADPO": BoostingModel(estimator="adaboost", search="puma"),
    "ADBW": BoostingModel(estimator="adaboost", search="kite"),
    "XG-SEQ": BoostingModel(estimator="xgboost", search="kite-puma"),
    "AD-SEQ": BoostingModel(estimator="adaboost", search="kite-puma"),
}
# All ensembles have the same members, and differ in their weighting method.
ENSEMBLE_MEMBERS = ("XGPO", "ADPO")
ENSEMBLE_WEIGHTING_METHODS = {DAMSPHERE_MODEL: "damsphere", "XAPO-W": "weighted", "XAPO-P": "puma"}

# The defaults of XGBoost and scikit-learn, which the untuned models use.
ADABOOST_MAX_DEPTH = 3
LIBRARY_DEFAULTS: dict[str, dict[str, float]] = {
    "xgboost": {"n_estimators": 100},
    "adaboost": {"n_estimators": 50, "learning_rate": 1.0, "max_depth": ADABOOST_MAX_DEPTH},
}
# The values of the `bounds` parameter: the registry's search ranges, or those that the study appears to have used.
BOUNDS = ("everyday", "study")


def make_estimator_specs(band_count: int, bounds: str) -> dict[str, EstimatorSpec]:
    """Configure XGBoost and AdaBoost to select `band_count` bands and to search within `bounds`, by estimator name."""
    if bounds not in BOUNDS:
        requirement = " or ".join(f"'{name}'" for name in BOUNDS)
        raise InvalidParameterError(parameter="bounds", value=bounds, requirement=requirement)
    specs = {}
    for name, default_settings in LIBRARY_DEFAULTS.items():
        spec = ESTIMATORS[name]
        space = _widen_search_space(spec.search_space) if bounds == "study" else spec.search_space
        if name == "adaboost":
            space = {**space, "max_depth": [ADABOOST_MAX_DEPTH]}
        specs[name] = replace(
            spec,
            search_space=space,
            untuned_hyperparameters=default_settings,
            spectral_view=SpectralFeatureConfig(band_count=band_count),
            divides_by_full_scale=True,
        )
    return specs


def _widen_search_space(space: SearchSpace) -> SearchSpace:
    """Give the hyperparameters of `space` the study's ranges: 1 to 999 for counts, and 0.001 to 0.999 otherwise."""
    integer_grids = {
        "n_estimators": make_geometric_integer_grid(1, 999, 30),
        "max_depth": make_geometric_integer_grid(1, 999, 16),
    }
    return {name: integer_grids.get(name, make_linear_grid(0.001, 0.999, 40)) for name in space}
