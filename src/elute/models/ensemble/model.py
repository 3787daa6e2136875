"""The model of curves and single values."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.typing import FloatArray, IntArray
from elute.data.dataset import Dataset
from elute.data.schema import Target
from elute.mechanistic.mass_balance import LOADING_DEFINITIONS
from elute.model_selection.splitters import assign_group_folds
from elute.models.base import Model, PulsePattern
from elute.models.dataset_merging import concatenate_datasets
from elute.models.domain import Domain
from elute.models.ensemble.conditioning import match_given_observations, match_training_groups
from elute.models.ensemble.consistency import run_test_prediction
from elute.models.ensemble.distribution import EnsembleDistribution
from elute.models.ensemble.loading_constraint import LoadingConstraint, get_reported_ratios
from elute.models.matched_observations import MatchedObservations
from elute.models.observations import Observations
from elute.models.stored_dataset import StoredDataset
from elute.models.target_predictor import TargetPredictor
from elute.preprocessing.features import Features
from elute.preprocessing.relations import Mixture, find_mixtures
from elute.runtime.parallel import ignore_convergence_warnings, run_jobs

# Refits from which `fit_fold_models` measures stability: as many as the outer folds of validation.
STABILITY_FOLD_COUNT = 5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EnsembleModel(Model):
    """One model for each target, with the correlation between their errors.

    Attributes
    ----------
    target_models
        The model of each of `roles.targets`, in order.
    target_correlation : ndarray of shape (len(all_target_models), len(all_target_models))
        Correlation of the held-out errors.
    loading_constraint
        If present, loading is computed from encapsulation efficiency by the mass balance.
    implied_efficiency_model
        The model of that efficiency, if it is not a target.
    """

    target_models: tuple[TargetPredictor, ...]
    target_correlation: FloatArray
    loading_constraint: LoadingConstraint | None = None
    implied_efficiency_model: TargetPredictor | None = None

    supports_refit: ClassVar[bool] = True

    @property
    def all_target_models(self) -> tuple[TargetPredictor, ...]:
        """`target_models`, followed by `implied_efficiency_model` if there is one."""
        if self.implied_efficiency_model is None:
            return self.target_models
        return (*self.target_models, self.implied_efficiency_model)

    @property
    def min_group_count(self) -> int:
        return min(target_model.group_count for target_model in self.all_target_models)

    @cached_property
    def mixtures(self) -> list[Mixture]:
        """Sets of descriptors that had a constant total in training."""
        columns = [name for name in self.roles.numeric_features if name in self.roles.source_columns]
        return list(find_mixtures(self.dataset.curve_table[columns]))

    @cached_property
    def completed_dataset(self) -> Dataset:
        """The training data, with the efficiency that loading implies where none was measured."""
        if self.loading_constraint is None:
            return self.dataset
        return self.loading_constraint.add_implied_efficiency(self.dataset)

    def get_target_model(self, target_name: str) -> TargetPredictor:
        """Return the model of the target, or implied efficiency, called `target_name`."""
        return next(model for model in self.all_target_models if model.target.name == target_name)

    def predict_distribution(
        self,
        query: Dataset,
        *,
        given: Dataset | None = None,
        pulse: PulsePattern | None = None,
        pulse_start: float | None = None,
    ) -> EnsembleDistribution:
        if pulse is not None or pulse_start is not None:
            raise EluteError("`pulse` and `pulse_start` apply only to a model of pulsed release. Omit them.")
        given_matches = {}
        if given is not None:
            given_matches = match_given_observations(self.all_target_models, self.loading_constraint, query, given)
        return EnsembleDistribution(
            query,
            roles=self.roles,
            target_models=self.all_target_models,
            target_correlation=self.target_correlation,
            loading_constraint=self.loading_constraint,
            mixtures=self.mixtures,
            beats_baseline=self.provenance.beats_baseline,
            given=given,
            given_matches=given_matches,
            training_matches=self._match_training_groups(query),
        )

    def predict_point(self, target_name: str, features: Features, time: float = 1.0) -> FloatArray:
        target_model = self.get_target_model(target_name)
        constraint = self.loading_constraint
        if constraint is None or target_name != constraint.loading_target.name:
            return target_model.predict_point(features, time)
        efficiency = self.predict_point(constraint.efficiency_target.name, features)
        loading = constraint.compute_loading(efficiency, get_reported_ratios(features))
        rows_without_ratio = np.flatnonzero(np.isnan(loading))
        loading[rows_without_ratio] = target_model.predict_point(features.select_rows(rows_without_ratio), time)
        return loading

    def get_warnings(self, level: float) -> list[str]:
        return list(dict.fromkeys(note for model in self.all_target_models for note in model.get_warnings(level)))

    def get_domain(self, target_name: str) -> Domain:
        return self.get_target_model(target_name).domain

    def find_training_curves(self, target: Target) -> IntArray:
        return Observations.from_dataset(self.dataset, target).drop_time_zero().dataset_curve_index

    def get_reference_time(self, target: Target) -> float:
        """Return the median sampling time of `target` after time zero."""
        times = Observations.from_dataset(self.dataset, target).drop_time_zero().time
        return float(np.quantile(times, 0.5, method="lower"))

    def select_sampling_times(self, max_count: int) -> list[float]:
        if not any(target.is_curve for target in self.roles.targets):
            return []
        times = self.dataset.table[str(self.roles.time_column)]
        probabilities = np.linspace(0, 1, max_count + 1)[1:]
        return np.unique(np.quantile(times[times > 0], probabilities, method="nearest")).tolist()

    def has_training_groups(self, query: Dataset) -> bool:
        return bool(self._match_training_groups(query))

    def validate_state(self) -> None:
        targets = self.roles.targets
        if not targets or tuple(model.target for model in self.target_models) != targets:
            raise ValueError("its target models do not match its roles")
        if np.linalg.cholesky(self.target_correlation).shape != (len(self.all_target_models),) * 2:
            raise ValueError("its correlation matrix does not match its targets")
        if any(target.name not in self.provenance.beats_baseline for target in targets):
            raise ValueError("it lacks the validation result of a target")
        constraint = self.loading_constraint
        if constraint is not None and constraint.mass_balance.loading_definition not in LOADING_DEFINITIONS:
            raise ValueError("its definition of loading is unknown")
        if len(Features.from_dataset(self.dataset)) != self.dataset.curve_index.max() + 1:
            raise ValueError("its training table is incomplete")
        for target_model in self.all_target_models:
            run_test_prediction(target_model, self.roles)

    def without_shrinkage(self) -> Self:
        return self._map_target_models(lambda model: model.without_shrinkage())

    def refit_with_rows(self, rows: Dataset) -> Self:
        """Fit the model of each target again, with `rows` added."""
        from threadpoolctl import threadpool_limits

        dataset = concatenate_datasets([self.dataset, rows])
        completed_dataset = dataset
        if self.loading_constraint is not None:
            completed_dataset = self.loading_constraint.add_implied_efficiency(dataset)
        is_measured = np.isin(self.roles.features, self.roles.measured_features)

        def refit_target_model(model: TargetPredictor) -> TargetPredictor:
            observations = Observations.from_dataset(completed_dataset, model.target, dataset).drop_time_zero()
            return model.refit_with_domain(observations, self.provenance, is_measured)

        with ignore_convergence_warnings(), threadpool_limits(1):
            refitted = self._map_target_models(refit_target_model)
        return replace(refitted, stored_dataset=StoredDataset.from_dataset(dataset))

    def fit_fold_models(self, targets: Sequence[Target]) -> list[Self]:
        target_names = {target.name for target in targets}
        constraint = self.loading_constraint
        if constraint is not None and constraint.loading_target.name in target_names:
            target_names.add(constraint.efficiency_target.name)
        group_index = self.dataset.group_index
        fold_index = assign_group_folds(group_index, STABILITY_FOLD_COUNT, self.provenance.seed)
        jobs = [
            partial(self._refit_without_groups, target_names, np.unique(group_index[fold_index == fold]))
            for fold in np.unique(fold_index)
        ]
        with ignore_convergence_warnings():
            return run_jobs(jobs)

    def _refit_without_groups(self, target_names: Collection[str], excluded_groups: IntArray) -> Self:
        """Return a copy in which the models of `target_names` are fitted without `excluded_groups`."""

        def refit_target_model(model: TargetPredictor) -> TargetPredictor:
            if model.target.name not in target_names:
                return model
            observations = Observations.from_dataset(self.completed_dataset, model.target, self.dataset)
            observations = observations.drop_time_zero()
            is_training = ~np.isin(observations.group_index[observations.curve_index], excluded_groups)
            if not is_training.any():
                return model
            return model.refit(observations.select_rows(is_training), self.provenance)

        return self._map_target_models(refit_target_model)

    def _map_target_models(self, transform: Callable[[TargetPredictor], TargetPredictor]) -> Self:
        implied_model = self.implied_efficiency_model
        return replace(
            self,
            target_models=tuple(map(transform, self.target_models)),
            implied_efficiency_model=None if implied_model is None else transform(implied_model),
        )

    def _match_training_groups(self, query: Dataset) -> dict[str, MatchedObservations]:
        if self.roles.group_column not in query.table:
            return {}
        return match_training_groups(self.all_target_models, query, self.completed_dataset)
