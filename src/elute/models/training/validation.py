"""The scores of one target on held-out data, for every kind of model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elute.core.grouping import find_first_rows
from elute.core.typing import FloatArray, IntArray
from elute.data.dataset import Dataset
from elute.data.schema import Target
from elute.metrics.intervals import compute_interval_score
from elute.metrics.regression import Scores
from elute.metrics.significance import compute_permutation_p_value, compute_wilson_interval
from elute.models.distribution import Interval
from elute.models.training.schemes import ValidationScheme

# The conventional significance level, for the permutation test against the baseline.
SIGNIFICANCE_LEVEL = 0.05
# Heuristic: a model and a baseline with the same information can differ in MAE by this fraction.
MIN_RELATIVE_GAIN = 0.02


@dataclass(frozen=True, kw_only=True)
class IntervalScores:
    """Scores of the prediction intervals on held-out groups, after time zero.

    Attributes
    ----------
    level
        Nominal coverage, between 0 and 1.
    coverage
        Fraction of the measurements that lie in their interval.
    coverage_range
        95% confidence interval of `coverage`.
    mean_width
        Mean width, in the unit of the target.
    interval_score
        Mean interval score, in the unit of the target. Lower is better.
    constant_width_interval_score
        The same score for intervals of constant width, for comparison.
    """

    level: float
    coverage: float
    coverage_range: tuple[float, float]
    mean_width: float
    interval_score: float
    constant_width_interval_score: float

    @classmethod
    def from_intervals(
        cls,
        measured: FloatArray,
        group_index: IntArray,
        *,
        interval: Interval,
        constant_width_interval: Interval,
        level: float,
    ) -> Self:
        """Score `interval` and `constant_width_interval`, both at `level`, on the values `measured` in groups."""
        is_covered = (interval.lower <= measured) & (measured <= interval.upper)
        return cls(
            level=level,
            coverage=float(is_covered.mean()),
            coverage_range=compute_wilson_interval(is_covered, group_index),
            mean_width=float(np.mean(interval.upper - interval.lower)),
            interval_score=compute_interval_score(measured, interval.lower, interval.upper, level),
            constant_width_interval_score=compute_interval_score(
                measured, constant_width_interval.lower, constant_width_interval.upper, level
            ),
        )

    def to_dict(self) -> dict[str, object]:
        """Return the scores under their keys in JSON output."""
        return {
            "level": self.level,
            "coverage": self.coverage,
            "coverage_range": self.coverage_range,
            "mean_width": self.mean_width,
            "interval_score": self.interval_score,
            "constant_width_interval_score": self.constant_width_interval_score,
        }


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TargetValidation:
    """The errors of one target on held-out data. Errors and predictions are in the unit of the target.

    Attributes
    ----------
    target : Target
        The target that was validated.
    scores : Scores
        Scores of the model on held-out groups.
    baseline : Scores
        Scores of the best baseline: a mean or median by time and test conditions, as `baseline_kind` states.
    beats_baseline : bool
        Whether the model is more accurate than the baseline, by more than chance.
    p_value : float
        Of the permutation test over groups behind `beats_baseline`.
    comparisons : dict of str to Scores
        `scores`, `baseline` and `scheme_scores`, by the label of the validation scheme.
    scheme_scores : mapping of ValidationScheme to Scores
        Scores under each further scheme that the data allow.
    intervals : IntervalScores
        Coverage and width of the prediction intervals.
    forecasts : DataFrame
        Errors of forecasts, with a row for each observed fraction of a curve. Empty for single values and pulses.
    held_out : DataFrame
        A row for each scored measurement after time zero, with the columns `curve` (its number), `name`, `group`,
        `fold`, `time` (for curves), `measured`, `predicted`, `lower`, `upper` and `baseline`.
    example_curves : DataFrame
        Smooth held-out curves, from the most to the least accurate, for plots.
    n_groups, n_folds : int
        The number of groups and of outer folds.
    has_descriptors : bool
        Whether the model has any input that the baseline lacks.
    out_of_bounds_fraction : float
        Fraction of the measurements outside the bounds of the target, which no interval can contain.
    weights, member_mae : mapping of str to float
        Each ensemble member's weight in the final model, and its held-out mean absolute error.
    settings : mapping of str to mapping
        The tuned hyperparameters of each estimator in the final model.
    """

    target: Target
    n_groups: int
    n_folds: int
    scores: Scores
    baseline: Scores
    baseline_kind: str
    p_value: float
    has_descriptors: bool
    scheme_scores: Mapping[ValidationScheme, Scores]
    out_of_bounds_fraction: float
    intervals: IntervalScores
    held_out: pd.DataFrame
    forecasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    example_curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    weights: Mapping[str, float] = field(default_factory=dict)
    member_mae: Mapping[str, float] = field(default_factory=dict)
    settings: Mapping[str, Mapping[str, object]] = field(default_factory=dict)

    # The label of `scores` in `comparisons`.
    held_out_label: ClassVar[str] = "New group"

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(target={self.target.name!r}, mae={self.scores.mae:.3g}, "
            f"baseline_mae={self.baseline.mae:.3g}, beats_baseline={self.beats_baseline}, "
            f"coverage={self.intervals.coverage:.2f})"
        )

    @property
    def conditions_only(self) -> Scores | None:
        """Scores on held-out groups of a model of the test conditions alone, if those vary."""
        return self.scheme_scores.get(ValidationScheme.CONDITIONS_ONLY)

    @property
    def before_making(self) -> Scores | None:
        """Scores on held-out groups without the features that are measured after manufacture, if there are any."""
        return self.scheme_scores.get(ValidationScheme.PROCESS_ONLY)

    @property
    def known_group(self) -> Scores | None:
        """Scores on held-out formulations of groups that are in training, if groups have several."""
        return self.scheme_scores.get(ValidationScheme.KNOWN_GROUP)

    @property
    def shuffled_rows(self) -> Scores | None:
        """Scores on randomly held-out rows. None for pulsed release."""
        return self.scheme_scores.get(ValidationScheme.SHUFFLED_ROWS)

    @property
    def gain(self) -> float:
        """The fraction by which the model's MAE is below the baseline's."""
        return 1 - self.scores.mae / self.baseline.mae if self.baseline.mae > 0 else 0.0

    @property
    def beats_baseline(self) -> bool:
        """Whether the model's MAE is significantly below those of `baseline` and `conditions_only`."""
        reference_mae = min(scores.mae for scores in (self.baseline, self.conditions_only) if scores is not None)
        is_more_accurate = self.scores.mae < (1 - MIN_RELATIVE_GAIN) * reference_mae
        return self.has_descriptors and is_more_accurate and self.p_value < SIGNIFICANCE_LEVEL

    @property
    def comparisons(self) -> dict[str, Scores]:
        """The scores under each validation scheme that the data allow, by label."""
        comparisons = {self.held_out_label: self.scores, f"{self.held_out_label}, baseline": self.baseline}
        for scheme in ValidationScheme:
            if scheme in self.scheme_scores:
                comparisons[scheme.value] = self.scheme_scores[scheme]
        return comparisons

    def to_dict(self) -> dict[str, object]:
        """Return the validation as it appears in JSON output."""
        return {
            "kind": "curve" if self.target.is_curve else "single value",
            "n_groups": self.n_groups,
            **self.scores.to_dict(),
            **self.intervals.to_dict(),
            "baseline_mae": self.baseline.mae,
            "baseline": {"kind": self.baseline_kind, **self.baseline.to_dict()},
            "beats_baseline": self.beats_baseline,
            "p_value": self.p_value,
            "conditions_only": self.conditions_only and self.conditions_only.to_dict(),
            "before_making": self.before_making and self.before_making.to_dict(),
            "member_mae": dict(self.member_mae),
            "known_group": self.known_group and self.known_group.to_dict(),
            "shuffled_rows": self.shuffled_rows and self.shuffled_rows.to_dict(),
            "forecasts": self.forecasts.to_dict("records"),
            "weights": dict(self.weights),
            "settings": self.settings,
        }


def compute_gain_p_value(
    measured: FloatArray, predicted: FloatArray, reference_predictions: Sequence[FloatArray], group_index: IntArray
) -> float:
    """Return the largest p-value of the tests that `predicted` has a lower MAE than each of `reference_predictions`."""
    absolute_errors = np.abs(predicted - measured)
    return max(
        compute_permutation_p_value(np.abs(reference - measured) - absolute_errors, group_index)
        for reference in reference_predictions
    )


def get_group_labels(dataset: Dataset, curve_indices: IntArray) -> NDArray[Any]:
    """Return the group of each of `curve_indices` in `dataset`: its entry in the group column, or else its number."""
    group_column = dataset.roles.group_column
    if group_column is None:
        return dataset.group_index[find_first_rows(dataset.curve_index)][curve_indices]
    return dataset.curve_table[group_column].to_numpy()[curve_indices]
