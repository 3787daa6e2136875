"""Parsing of the parameter ``model``: names of estimators, and scikit-learn regressors."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.messages import suggest_choice
from elute.estimators.registry import ESTIMATORS
from elute.estimators.spec import EstimatorSpec

DEFAULT_MODEL = "auto"
PULSED_MODEL = "pulsed"


class SklearnRegressor(Protocol):
    """An instance of a scikit-learn regressor or pipeline. Annotating with this type imports no scikit-learn."""

    def fit(self, X: Any, y: Any, /) -> Any:
        """Fit to the features `X` and the targets `y`."""

    def predict(self, X: Any, /) -> Any:
        """Predict the target for each row of `X`."""


ModelArgument: TypeAlias = str | SklearnRegressor | Sequence[str | SklearnRegressor]


class ModelChoice(NamedTuple):
    """The distinct `names` of the chosen estimators, in order, and the specs of those that are not registered."""

    names: tuple[str, ...]
    external_specs: tuple[EstimatorSpec, ...]


def parse_model_choice(model: ModelArgument) -> ModelChoice:
    """Resolve the names and regressors in `model`. A regressor is named after its class.

    Raises
    ------
    EluteError
        If a name is unknown, or an item is neither a name nor a regressor.
    """
    names: list[str] = []
    external_specs = []
    for item in _split_model_argument(model):
        if isinstance(item, str):
            names.append(_resolve_estimator_name(item))
        else:
            spec = _build_regressor_spec(item, reserved_names=[*names, *ESTIMATORS, DEFAULT_MODEL])
            names.append(spec.name)
            external_specs.append(spec)
    return ModelChoice(names=tuple(dict.fromkeys(names)), external_specs=tuple(external_specs))


def is_pulsed_model(model: ModelArgument) -> bool:
    """Return whether `model` names only the pulsed-release model, ignoring case, spaces and hyphens."""
    return all(isinstance(item, str) and _normalize_name(item) == PULSED_MODEL for item in _split_model_argument(model))


def _split_model_argument(model: ModelArgument) -> list[object]:
    """Return the single names and the other objects in `model`. There is at least one."""
    # Pipelines and ensembles are indexable too, but are not instances of `Sequence`.
    entries: Sequence[object] = [model]
    if isinstance(model, Sequence) and not isinstance(model, str | bytes) and len(model) > 0:
        entries = model
    items: list[object] = []
    for item in entries:
        items.extend(re.split(r"[+,]", item) if isinstance(item, str) else [item])
    return items


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _resolve_estimator_name(text: str) -> str:
    """Return the name whose spelling or title matches `text`, ignoring case, spaces and hyphens."""
    normalized_text = _normalize_name(text)
    if normalized_text == PULSED_MODEL:
        raise EluteError("`model='pulsed'` cannot be combined with other models. Give it alone.")
    for name in (DEFAULT_MODEL, *ESTIMATORS):
        if _normalize_name(name) == normalized_text:
            return name
    # Titles are tried last, because reading them imports every estimator.
    for name, spec in ESTIMATORS.items():
        if _normalize_name(spec.title) == normalized_text:
            return name
    raise EluteError(f"There is no model '{text}'. {suggest_choice(text, [DEFAULT_MODEL, *ESTIMATORS, PULSED_MODEL])}")


def _build_regressor_spec(regressor: object, reserved_names: Sequence[str]) -> EstimatorSpec:
    """Build the spec of `regressor`, with a numeric suffix if its class name is in `reserved_names`."""
    from elute.estimators.external import build_external_spec, is_regressor_instance

    if not is_regressor_instance(regressor):
        is_class = isinstance(regressor, type)
        raise InvalidParameterError(
            parameter="model",
            value=regressor,
            requirement="the name of an estimator, an instance of a scikit-learn regressor, or a list of those",
            remedy="Pass an instance, such as Ridge(), instead of the class." if is_class else "",
        )
    class_name = type(regressor).__name__
    name = class_name
    suffix = 1
    while name in reserved_names:
        suffix += 1
        name = f"{class_name}-{suffix}"
    return build_external_spec(regressor, name)
