"""Discovery of the estimators in `elute.estimators.regressors`."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping

from elute.core.codec import ComponentCodec
from elute.estimators import regressors
from elute.estimators.spec import EstimatorSpec


class EstimatorRegistry(Mapping[str, EstimatorSpec]):
    """The ``SPEC`` of each module in `regressors` by name, in alphabetical order.

    The names come from the file names. Only reading a spec imports its module, and with it scikit-learn.
    """

    def __init__(self) -> None:
        self._spec_by_name: dict[str, EstimatorSpec] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(_find_estimator_names())

    def __len__(self) -> int:
        return len(_find_estimator_names())

    def __contains__(self, name: object) -> bool:
        return name in _find_estimator_names()

    def __getitem__(self, name: str) -> EstimatorSpec:
        if name not in self._spec_by_name:
            if name not in self:
                raise KeyError(name)
            self._spec_by_name[name] = _import_spec(name)
        return self._spec_by_name[name]


ESTIMATORS = EstimatorRegistry()


def discover_predictor_codecs() -> list[ComponentCodec]:
    """Import every estimator, and return the codecs that their specs declare."""
    return [codec for spec in ESTIMATORS.values() for codec in spec.codecs]


def _find_estimator_names() -> list[str]:
    module_names = (module.name for module in pkgutil.iter_modules(regressors.__path__))
    return sorted(name.replace("_", "-") for name in module_names if not name.startswith("_"))


def _import_spec(name: str) -> EstimatorSpec:
    """Import the module of the estimator `name`, and return its spec."""
    module = importlib.import_module(f"{regressors.__name__}.{name.replace('-', '_')}")
    spec = getattr(module, "SPEC", None)
    if not isinstance(spec, EstimatorSpec) or spec.name != name:
        raise TypeError(f"The module {module.__name__} must define SPEC = EstimatorSpec(name={name!r}, ...).")
    return spec
