"""Shapley values of one target, and the stability of their ranking across folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.grouping import find_first_rows
from elute.core.typing import FloatArray, IntArray
from elute.data.dataset import Dataset
from elute.data.schema import Target
from elute.explanation.effects import Effect, EffectKind
from elute.explanation.feature_groups import FeatureGroups
from elute.explanation.shapley import MAX_CHEAP_EXACT_GROUPS, MAX_EXACT_GROUPS, PredictFunction, compute_shapley_values
from elute.preprocessing.features import Features

# The cost is proportional to the explained rows times the background rows. The refits only rank the columns, so they
# get fewer of both.
BACKGROUND_ROW_COUNT = 24
FOLD_BACKGROUND_ROW_COUNT = 6
FOLD_ROW_COUNT = 24
# Training rows that are predicted in order to stratify the background.
MAX_BACKGROUND_CANDIDATES = 2_000
# Mean rank correlation between folds from which a ranking is called stable (heuristic).
MIN_STABLE_CORRELATION = 0.7
# Removes rounding error, so that a column that the model ignores gets exactly zero.
SHAPLEY_DECIMALS = 12


class CurveSelection(NamedTuple):
    """Some curves, or single measurements, of a dataset."""

    dataset: Dataset
    curve_indices: IntArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Attribution:
    """The Shapley values of one target.

    Attributes
    ----------
    target : str
        Name of the target.
    time : float or None
        For a curve, the time that is explained, in the unit of the time column.
    base : float
        Mean prediction for the background rows. With a row of `shapley` it adds up to that row's prediction.
    names : list of str
        Label of each explained formulation.
    shapley, feature_values : DataFrame of shape (formulation_count, column_count)
        Shapley value, in the unit of the target, and value of each column.
    fold_importances : DataFrame of shape (fold_count, column_count)
        Mean absolute Shapley values of the model refitted without each fold.
    beats_baseline : bool
        Whether the descriptors improved held-out predictions of the target.
    effects : dict of str to Effect
        The direction, optimum and size of each column's effect, and whether it stands out from noise.
    quantity : Target
        The target, with its unit.
    time_unit : str or None
        The unit of `time`, if it is known.
    """

    target: str
    time: float | None
    base: float
    names: list[str] = field(repr=False)
    shapley: pd.DataFrame = field(repr=False)
    feature_values: pd.DataFrame = field(repr=False)
    fold_importances: pd.DataFrame = field(repr=False)
    beats_baseline: bool
    effects: Mapping[str, Effect] = field(repr=False)
    quantity: Target = field(repr=False)
    time_unit: str | None = field(repr=False)

    @property
    def predictions(self) -> FloatArray:
        """The prediction for each explained formulation."""
        return self.base + self.shapley.sum(axis=1).to_numpy()

    @property
    def ranking(self) -> pd.DataFrame:
        """The columns by decreasing mean absolute Shapley value, with its range and that of the rank over the folds.

        ``trend`` is the rank correlation of a numeric column with its Shapley values. ``effect`` is the `kind` of
        the column's entry in `effects`. For a clear effect, ``effect_size``, ``optimum``, ``highest_level`` and
        ``lowest_level`` are its other attributes, and ``interactions`` names the columns that it depends on.
        """
        fold_ranks = self.fold_importances.rank(axis=1, ascending=False, method="min")
        numeric_values = self.feature_values.select_dtypes("number")
        with np.errstate(invalid="ignore", divide="ignore"):
            trend = numeric_values.rank().corrwith(self.shapley[numeric_values.columns].rank())
        table = pd.DataFrame(
            {
                "importance": self.shapley.abs().mean(),
                "lowest": self.fold_importances.min(),
                "highest": self.fold_importances.max(),
                "best_rank": fold_ranks.min(),
                "worst_rank": fold_ranks.max(),
                "trend": trend,
            }
        )
        table = table.join(_tabulate_effects(self.effects))
        table = table.sort_values("importance", ascending=False, kind="stable")
        return table.rename_axis("column").reset_index().assign(rank=np.arange(len(table)) + 1)

    @property
    def stability(self) -> float:
        """The mean rank correlation of the importances between two folds; NaN if it is undefined."""
        correlation_matrix = self.fold_importances.T.corr("spearman").to_numpy()
        correlations = correlation_matrix[np.triu_indices(len(self.fold_importances), 1)]
        return float(np.nanmean(correlations)) if np.isfinite(correlations).any() else np.nan

    def to_dict(self) -> dict[str, Any]:
        """Return the entry of this target in `Explanation.to_dict`, before conversion to JSON-compatible values."""
        return {
            "time": self.time,
            "base": self.base,
            "beats_baseline": self.beats_baseline,
            "stability": self.stability,
            "ranking": self.ranking,
            "names": self.names,
            "shapley": self.shapley,
            "predictions": self.predictions.tolist(),
        }


def compute_attribution(
    target: Target,
    time: float | None,
    predict: PredictFunction,
    fold_predictors: Sequence[PredictFunction],
    explained: CurveSelection,
    training: CurveSelection,
    beats_baseline: bool,
    effects: Sequence[Effect],
    seed: int,
) -> Attribution:
    """Attribute the predictions of `predict` for the `explained` curves, with a background from the `training` curves.

    `fold_predictors` are refits on parts of the training data. The other arguments are recorded.
    """
    groups = FeatureGroups.from_roles(training.dataset.roles)
    rows = Features.from_dataset(explained.dataset).select_rows(explained.curve_indices)
    training_features = Features.from_dataset(training.dataset)
    candidates = np.random.default_rng(seed).permutation(training.curve_indices)[:MAX_BACKGROUND_CANDIDATES]
    candidates = candidates[np.argsort(predict(training_features.select_rows(candidates)), kind="stable")]
    background = training_features.select_rows(_select_stratum_medians(candidates, BACKGROUND_ROW_COUNT))
    # A curve costs far more to predict than a single value.
    max_exact_groups = MAX_EXACT_GROUPS if time is None else MAX_CHEAP_EXACT_GROUPS
    shapley = compute_shapley_values(predict, groups, rows, background, seed, max_exact_groups=max_exact_groups)

    fold_rows = rows.select_rows(select_evenly_spaced_indices(len(rows), FOLD_ROW_COUNT))
    fold_background = training_features.select_rows(_select_stratum_medians(candidates, FOLD_BACKGROUND_ROW_COUNT))
    fold_importances = []
    for predict_fold in fold_predictors:
        fold_shapley = compute_shapley_values(
            predict_fold, groups, fold_rows, fold_background, seed, max_exact_groups=MAX_CHEAP_EXACT_GROUPS
        )
        fold_importances.append(np.abs(fold_shapley.values).mean(axis=0))
    return Attribution(
        target=target.name,
        time=time,
        base=shapley.base_value,
        names=_get_unique_labels(explained),
        shapley=pd.DataFrame(shapley.values.round(SHAPLEY_DECIMALS), columns=list(groups.names)),
        feature_values=groups.tabulate_values(explained.dataset).iloc[explained.curve_indices].reset_index(drop=True),
        fold_importances=pd.DataFrame(fold_importances, columns=list(groups.names)),
        beats_baseline=beats_baseline,
        effects={effect.column: effect for effect in effects},
        quantity=target,
        time_unit=training.dataset.roles.time_unit,
    )


def _tabulate_effects(effects: Mapping[str, Effect]) -> pd.DataFrame:
    rows = {}
    for column, effect in effects.items():
        is_clear = effect.kind is not EffectKind.NONE
        rows[column] = {
            "effect": effect.kind.value,
            "effect_size": effect.size if is_clear else np.nan,
            "optimum": np.nan if effect.optimum is None else effect.optimum,
            "highest_level": effect.highest_level if is_clear else None,
            "lowest_level": effect.lowest_level if is_clear else None,
            "interactions": ", ".join(effect.interactions),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def _select_stratum_medians(sorted_indices: IntArray, stratum_count: int) -> IntArray:
    """Return the middle entry of each of `stratum_count` equal parts, so that a few rows represent all predictions."""
    strata = np.array_split(sorted_indices, min(stratum_count, len(sorted_indices)))
    return np.array([stratum[len(stratum) // 2] for stratum in strata])


def _get_unique_labels(selection: CurveSelection) -> list[str]:
    """Return the labels of the selected curves, with their row numbers if any label occurs twice."""
    labels = np.array(selection.dataset.curve_labels)[selection.curve_indices].tolist()
    if len(set(labels)) == len(labels):
        return labels
    first_rows = find_first_rows(selection.dataset.curve_index)[selection.curve_indices]
    return [f"{label} (row {row + 1})" for label, row in zip(labels, first_rows, strict=True)]
