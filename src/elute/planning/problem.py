"""A planning problem: a model, goals and factors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.typing import FloatArray
from elute.data.dataset import Dataset
from elute.data.profiles import Profiles
from elute.data.schema import Roles
from elute.data.spectra import SPECTRUM_COLUMN
from elute.models.base import Model
from elute.planning.acquisition import AcquisitionEvaluator
from elute.planning.factor_specs import FactorSpec, parse_factors
from elute.planning.goal_models import infer_measured_targets, mark_measured_features, prepare_goal_models
from elute.planning.mixtures import parse_mixtures
from elute.planning.runs import build_run_dataset
from elute.planning.search_space import SearchSpace
from elute.planning.search_space_builder import infer_search_space
from elute.runtime.parallel import ProgressCallback
from elute.specifications.parser import parse_goals
from elute.specifications.text import normalize_expressions

# The value of an option that can be repeated, such as `goal`.
RepeatedOption = str | Sequence[str] | None

# Header for the names of spectra, if the table has no column of them.
DEFAULT_MATERIAL_COLUMN = "Material"
# Each value of an operating variable needs its own integration, so a range without a step gets about this many.
OPERATING_STEP_COUNT = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class PlanningProblem:
    """Goals on a model's predictions, and the settings that may be varied.

    The search space is built on first use, because a table of candidates can take its place.

    Attributes
    ----------
    evaluator
        The models and goals.
    factor_expressions, mixture_expressions
        The values of the options `factor` and `mixture`.
    notes
        How the model was changed for these goals.
    """

    evaluator: AcquisitionEvaluator
    factor_expressions: RepeatedOption
    mixture_expressions: RepeatedOption
    notes: tuple[str, ...]

    @classmethod
    def from_options(
        cls,
        model: Model,
        goal: RepeatedOption,
        factor: RepeatedOption,
        mixture: RepeatedOption,
        measured: RepeatedOption,
        reference: Profiles | None,
        given: Dataset | None,
        progress: ProgressCallback | None,
    ) -> "PlanningProblem":
        """Parse the options of `elute.design`, and retrain or update `model` where they require it."""
        if not model.supports_refit and (given is not None or measured):
            raise EluteError("A model of pulsed release takes no `given` or `measured`. Train it again instead.")
        roles = mark_measured_features(model.roles, normalize_expressions(measured, "measured"))
        goals = parse_goals(goal, roles, [*roles.targets, *infer_measured_targets(model.dataset, roles)], reference)
        models, notes = prepare_goal_models(model, roles, goals, given, progress)
        return cls(
            evaluator=AcquisitionEvaluator(models=models, goals=goals),
            factor_expressions=factor,
            mixture_expressions=mixture,
            notes=notes,
        )

    @property
    def model(self) -> Model:
        """The user's model."""
        return self.evaluator.models[0]

    @property
    def roles(self) -> Roles:
        """The model's roles, with its operating variables among the features."""
        return self.evaluator.training_data.roles

    @cached_property
    def material_column(self) -> str | None:
        """The column of settings in which a name stands for a spectrum, or None without spectra."""
        training_data = self.evaluator.training_data
        if training_data.spectra is None:
            return None
        id_column = self.roles.id_column
        table = training_data.table
        if id_column is not None and id_column in table and table[id_column].isin(training_data.spectra.names).all():
            return id_column
        return DEFAULT_MATERIAL_COLUMN

    @cached_property
    def training_settings(self) -> pd.DataFrame:
        """The columns that a formulator sets, with one row for each completed run."""
        curve_table = self.evaluator.training_data.curve_table
        settable_columns = set(self.roles.source_columns) - set(self.roles.measured_features)
        settings = curve_table[[name for name in curve_table if name in settable_columns]]
        spectra = self.evaluator.training_data.spectra
        if spectra is not None:
            names = spectra.names[np.searchsorted(spectra.digests, curve_table[SPECTRUM_COLUMN].to_numpy(str))]
            settings.insert(0, str(self.material_column), pd.Series(names, dtype="str"))
        return settings

    @property
    def space(self) -> SearchSpace:
        """The settings to search."""
        space, _ = self._space_with_notes
        return space

    @property
    def space_notes(self) -> list[str]:
        """What was assumed in building `space`."""
        _, notes = self._space_with_notes
        return notes

    def build_runs(self, points: FloatArray) -> Dataset:
        """Return `points` of the search space as input to the model."""
        table = self.space.build_settings_table(points)
        training_data = self.evaluator.training_data
        if training_data.spectra is not None:
            digest_by_name = dict(zip(training_data.spectra.names, training_data.spectra.digests, strict=True))
            table[SPECTRUM_COLUMN] = table[str(self.material_column)].map(digest_by_name).astype("str")
        for feature in self.roles.derived_features:
            source = feature.source_column
            value_by_source = training_data.table.drop_duplicates(source).set_index(source)[feature.name]
            table[feature.name] = table[source].map(value_by_source).astype(float) if source in table else np.nan
        return self.drop_measurements(build_run_dataset(table, training_data))

    def drop_measurements(self, runs: Dataset) -> Dataset:
        """Return `runs` without the targets, and with the features that are measured after manufacture missing."""
        table = runs.table.drop(columns=[target.name for target in self.roles.targets], errors="ignore")
        for name in self.roles.measured_features:
            table[name] = pd.Series(np.nan, table.index, dtype=float if name in self.roles.numeric_features else "str")
        return build_run_dataset(table, runs)

    @cached_property
    def _space_with_notes(self) -> tuple[SearchSpace, list[str]]:
        settings = self.training_settings
        factor_specs = self._parse_factor_specs()
        group_column = self.roles.group_column
        if group_column is not None and group_column in factor_specs:
            group_names = factor_specs[group_column].entries
            if len(group_names) != 1:
                raise EluteError(f"'{group_column}' is the group of the new runs. Give it one entry.")
            settings = settings.assign(**{group_column: pd.Series(group_names[0], settings.index, dtype="str")})
        if not settings.shape[1]:
            raise EluteError("The model has no descriptor that can be set, so there is nothing to choose.")
        conditions = [name for name in self.roles.condition_features if name in settings]
        mixtures = parse_mixtures(self.mixture_expressions, list(settings.columns), allow_new_components=False)
        space, notes = infer_search_space(settings, conditions, factor_specs, mixtures)
        if not any(factor.is_free for factor in space.factors):
            raise EluteError("Every factor is fixed, so there is nothing to choose. `elute.predict` takes one run.")
        return space, notes

    def _parse_factor_specs(self) -> dict[str, FactorSpec]:
        """Parse `factor_expressions`, and add the default range of each operating variable that they omit."""
        roles = self.roles
        columns = [*self.training_settings.columns, *roles.measured_features, *filter(None, [roles.group_column])]
        factor_specs = parse_factors(self.factor_expressions, columns)
        measured_names = [name for name in factor_specs if name in roles.measured_features]
        if measured_names:
            raise EluteError(
                f"'{measured_names[0]}' is measured after making, so it cannot be set. Make it a `goal` instead."
            )
        for variable in self.model.operating_variables:
            default_spec = FactorSpec(
                name=variable.name, entries=("",), bounds=(variable.lower, variable.upper), step=variable.step
            )
            spec = factor_specs.setdefault(variable.name, default_spec)
            if spec.bounds and not spec.step:
                lower, upper = spec.bounds
                rounded_step = float(f"{(upper - lower) / OPERATING_STEP_COUNT:.1g}")
                factor_specs[variable.name] = replace(spec, step=rounded_step or None)
        return factor_specs
