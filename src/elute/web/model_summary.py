"""The facts about a saved model from which forms and the what-if page are built."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from elute.data.schema import Target
from elute.models.base import Model
from elute.serialization.model_files import load
from elute.web.items import Item
from elute.web.workspace import Workspace

# Heuristic: bounds the server's memory, while a user who switches between a few models waits for no reload.
MAX_CACHED_MODELS = 10
# Heuristic: a longer menu of categories is too long to choose from, so it has only the most frequent.
MAX_LEVELS = 100
# The table of a predicted curve has one column for each time, and must fit beside the form.
MAX_DEFAULT_TIMES = 8
# About the width of a slider in pixels.
MAX_SLIDER_STEPS = 200
# Keeps a bound that is a multiple of the step, apart from rounding error, from being extended by one step.
STEP_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class DescriptorSummary:
    """The training values of one descriptor column.

    Attributes
    ----------
    is_measured
        Whether it is measured on the finished batch, so that the formulator cannot set it.
    levels
        The most frequent categories in sorted order, or None if the column is numeric.
    minimum, maximum
        The range of a numeric column.
    """

    name: str
    is_measured: bool
    levels: list[str] | None = None
    minimum: float = 0.0
    maximum: float = 0.0

    @property
    def slider_step(self) -> float:
        """The smallest power of ten that divides the range into at most `MAX_SLIDER_STEPS` steps."""
        if self.maximum > self.minimum:
            return float(10 ** np.ceil(np.log10((self.maximum - self.minimum) / MAX_SLIDER_STEPS)))
        return 1.0

    @property
    def slider_minimum(self) -> float:
        """The minimum, rounded down to a multiple of `slider_step`."""
        return float(np.floor(self.minimum / self.slider_step + STEP_TOLERANCE) * self.slider_step)

    @property
    def slider_maximum(self) -> float:
        """The maximum, rounded up to a multiple of `slider_step`."""
        return float(np.ceil(self.maximum / self.slider_step - STEP_TOLERANCE) * self.slider_step)


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelSummary:
    """A loaded `model`, with cached summaries of its training data."""

    model: Model

    @property
    def curve_targets(self) -> list[Target]:
        """The targets that depend on time."""
        return [target for target in self.model.roles.targets if target.is_curve]

    @cached_property
    def descriptors(self) -> list[DescriptorSummary]:
        """One summary for each column that the model takes as input."""
        return [self._summarize_descriptor(name) for name in self.model.roles.source_columns]

    @cached_property
    def default_times(self) -> list[float]:
        """A few sampling times that span the training curves."""
        return self.model.select_sampling_times(MAX_DEFAULT_TIMES)

    def _summarize_descriptor(self, name: str) -> DescriptorSummary:
        roles = self.model.roles
        values = self.model.dataset.curve_table[name].dropna()
        is_measured = name in roles.measured_features and name not in roles.condition_features
        if name in roles.numeric_features:
            return DescriptorSummary(
                name=name, is_measured=is_measured, minimum=float(values.min()), maximum=float(values.max())
            )
        levels = sorted(values.value_counts().index[:MAX_LEVELS])
        return DescriptorSummary(name=name, is_measured=is_measured, levels=levels)


def load_model_summary(item: Item, workspace: Workspace) -> ModelSummary:
    """Load the model of `item` from `workspace`. Raise `EluteError` if its file is not a valid model."""
    return _load_cached_summary(workspace.directory / workspace.get_input_path(item))


@lru_cache(MAX_CACHED_MODELS)
def _load_cached_summary(path: Path) -> ModelSummary:
    """Load the model at `path`. A workspace never reuses a path, so the cache cannot become stale."""
    return ModelSummary(model=load(path))
