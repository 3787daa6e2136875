"""The configuration of an ensemble: its estimators, their tuning and their weighting."""

from dataclasses import dataclass, field, replace

from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.messages import format_names, suggest_choice
from elute.estimators.registry import ESTIMATORS
from elute.estimators.spec import EstimatorSpec
from elute.model_selection.budget import SearchBudget
from elute.model_selection.search import parse_budget, parse_optimizer_name
from elute.models.ensemble.default_members import CURVE_MEMBERS, TITLE_BY_MEMBER_NAME, select_default_estimators
from elute.models.ensemble.member_interface import MemberSpec
from elute.models.ensemble.row_member import build_row_member_spec
from elute.models.ensemble.weighting_methods import WEIGHTING_METHODS
from elute.models.model_choice import DEFAULT_MODEL, ModelArgument, parse_model_choice
from elute.preprocessing.projection import DEFAULT_BAND_COUNT

# Heuristics: larger values are more likely entry errors than intended.
MAX_BAND_COUNT = 500
MAX_AFFINITY_L_PER_MOL = 1e12


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """The choices from which an ensemble is fitted. The defaults give the default ensemble.

    Attributes
    ----------
    estimator_names
        Names of the estimators, or empty for the default ensemble.
    weighting_method
        A key of `WEIGHTING_METHODS`, or None for stacking weights.
    search_method
        Name of the optimizer that tunes each estimator, or None.
    budget
        Size of each search.
    band_count
        Number of spectral bands, for estimators that select bands.
    affinity
        A known binding constant in L/mol, for physics-informed estimators.
    """

    estimator_names: tuple[str, ...] = ()
    weighting_method: str | None = None
    search_method: str | None = None
    budget: SearchBudget = field(default_factory=SearchBudget)
    band_count: int = DEFAULT_BAND_COUNT
    affinity: float | None = None

    @staticmethod
    def from_options(
        model: ModelArgument,
        ensemble: str | None = None,
        tune: str | None = None,
        iterations: int | None = None,
        population: int | None = None,
        bands: int | None = None,
        affinity: float | None = None,
    ) -> "ModelConfig":
        """Build the configuration from the parameters of `elute.train` with the same names.

        Raises
        ------
        EluteError
            If a value is invalid, or does not apply to the estimators in `model`.
        """
        choice = parse_model_choice(model)
        if DEFAULT_MODEL in choice.names and len(choice.names) > 1:
            raise EluteError(
                "`model='auto'` is an ensemble already. To combine estimators, name them, as in xgboost+adaboost."
            )
        weighting_method = _parse_weighting_method(ensemble, len(choice.names))
        if tune is None and (iterations is not None or population is not None):
            raise EluteError("`iterations` and `population` are the budget of a search. Choose one with `tune`.")
        search_method = None if tune is None else parse_optimizer_name(tune)
        config = InMemoryModelConfig(external_specs=choice.external_specs) if choice.external_specs else ModelConfig()
        config = replace(
            config,
            estimator_names=tuple(name for name in choice.names if name != DEFAULT_MODEL),
            weighting_method=weighting_method,
            search_method=search_method,
            budget=parse_budget(iterations, population, search_method or ""),
            band_count=validate_band_count(bands),
            affinity=None if affinity is None else float(affinity),
        )
        config._validate_estimator_options(has_band_count=bands is not None)
        return config

    @property
    def is_default(self) -> bool:
        """Whether the members are those of the default ensemble."""
        return not self.estimator_names

    @property
    def name(self) -> str:
        """The estimator names joined by ``+``, or ``auto``."""
        return "+".join(self.estimator_names) or DEFAULT_MODEL

    @property
    def has_physics(self) -> bool:
        """Whether any estimator is physics-informed."""
        return any(self._get_spec(name).is_physics_informed for name in self.estimator_names)

    def get_search(self, spec: EstimatorSpec) -> str | None:
        """Return the optimizer that tunes `spec`, or None. The strength of the physics penalties is always tuned."""
        return self.search_method or ("grid" if spec.is_physics_informed else None)

    def select_estimators(self, is_curve: bool, has_spectra: bool) -> list[tuple[EstimatorSpec, float]]:
        """Return each row estimator for a target of the given kind, with its prior weight."""
        if self.is_default:
            return select_default_estimators(is_curve, has_spectra)
        prior_weight = 1 / len(self.estimator_names)
        return [(self._apply_options(self._get_spec(name)), prior_weight) for name in self.estimator_names]

    def select_members(self, is_curve: bool, has_spectra: bool) -> list[MemberSpec]:
        """Return each ensemble member for a target of the given kind."""
        estimators = self.select_estimators(is_curve, has_spectra)
        members = [build_row_member_spec(spec, prior_weight) for spec, prior_weight in estimators]
        if self.is_default and is_curve:
            members.extend(CURVE_MEMBERS)
        return members

    def get_member_weights(self, is_curve: bool, has_spectra: bool) -> dict[str, float]:
        """Return the prior weight of each member's prediction by name, in the order of the predictions."""
        members = self.select_members(is_curve, has_spectra)
        return {name: weight for member in members for name, weight in member.prior_weights.items()}

    def validate_savable(self) -> None:
        """Raise `EluteError` if a model file cannot hold a model with this configuration."""

    def _get_spec(self, name: str) -> EstimatorSpec:
        return ESTIMATORS[name]

    def _apply_options(self, spec: EstimatorSpec) -> EstimatorSpec:
        """Return `spec` with `band_count` and, if it is physics-informed, `affinity`."""
        spec = replace(spec, spectral_view=replace(spec.spectral_view, band_count=self.band_count))
        if self.affinity is None or not spec.is_physics_informed:
            return spec
        return replace(spec, search_space={**spec.search_space, "affinity": [self.affinity]})

    def _validate_estimator_options(self, *, has_band_count: bool) -> None:
        """Raise `EluteError` if the search, the band count or the affinity does not apply to the estimators."""
        specs = [self._get_spec(name) for name in self.estimator_names]
        untunable_names = [spec.name for spec in specs if not spec.search_space]
        if self.search_method and untunable_names:
            raise EluteError(
                f"`tune` needs a search space for every estimator, and there is none for "
                f"{format_names(untunable_names)}. Leave out `tune`. A scikit-learn regressor can tune itself inside "
                "GridSearchCV."
            )
        if has_band_count and not any(spec.spectral_view.kind == "bands" for spec in specs):
            raise EluteError("`bands` is for an estimator that selects bands, such as `model='xgboost'`.")
        if self.affinity is not None and not (self.has_physics and 0 < self.affinity < MAX_AFFINITY_L_PER_MOL):
            raise EluteError("`affinity` is a binding constant above zero, in L/mol, for `model='physics'`.")


@dataclass(frozen=True, kw_only=True)
class InMemoryModelConfig(ModelConfig):
    """A configuration that includes the user's scikit-learn regressors, whose specs are `external_specs`."""

    external_specs: tuple[EstimatorSpec, ...]

    def validate_savable(self) -> None:
        """Raise `EluteError`, because the regressors have no codec."""
        names = format_names([spec.name for spec in self.external_specs])
        raise EluteError(
            f"A model with the scikit-learn regressor {names} cannot be saved, because model files hold only arrays. "
            "Use it in memory, without `out`, or choose a built-in estimator by name, such as `model='forest'`."
        )

    def _get_spec(self, name: str) -> EstimatorSpec:
        for spec in self.external_specs:
            if spec.name == name:
                return spec
        return super()._get_spec(name)


def get_member_title(name: str) -> str:
    """Return the display title of the ensemble member `name`, or `name` itself if it has none."""
    if name in ESTIMATORS:
        return ESTIMATORS[name].title
    return TITLE_BY_MEMBER_NAME.get(name, name)


def validate_band_count(bands: int | None) -> int:
    """Return `bands`, or the default if it is None. Raise `InvalidParameterError` if it is out of range."""
    if bands is None:
        return DEFAULT_BAND_COUNT
    if not 1 <= bands <= MAX_BAND_COUNT:
        raise InvalidParameterError(parameter="bands", value=bands, requirement=f"from 1 to {MAX_BAND_COUNT}")
    return int(bands)


def _parse_weighting_method(ensemble: str | None, estimator_count: int) -> str | None:
    """Return the key of `WEIGHTING_METHODS` that `ensemble` names, for `estimator_count` estimators."""
    if ensemble is None:
        return None
    method = ensemble.strip().casefold()
    if method not in WEIGHTING_METHODS:
        raise EluteError(f"There is no ensemble '{method}'. {suggest_choice(method, WEIGHTING_METHODS)}")
    if estimator_count < 2:
        raise EluteError("`ensemble` combines several estimators. Name them, as in `model='xgboost+adaboost'`.")
    return method
