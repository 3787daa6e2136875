"""The direction, optimum and size of each column's effect, and whether it stands out from noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import combinations
from typing import NamedTuple

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray, IntArray
from elute.data.dataset import Dataset
from elute.explanation.feature_groups import FeatureGroups
from elute.explanation.levels import Levels, choose_levels
from elute.preprocessing.features import Features

# The other columns take the values of this many training rows.
BACKGROUND_ROW_COUNT = 12
# An effect is clear if it exceeds this fraction of the target's SD, in this fraction of the plausible surfaces. Both
# were set on simulated experiments of 20 runs, to find most active factors and under a tenth of the inert ones.
MIN_RELATIVE_SIZE = 0.3
MIN_SUPPORT = 0.75
# Heuristic: an extreme inside the range is an optimum if both ends differ from it by this fraction of the effect.
MIN_OPTIMUM_PROMINENCE = 0.1
# Heuristic: a mean effect below this fraction of the effect on single rows changes sign with the other columns.
MIN_CONSISTENT_FRACTION = 0.4
# Interactions are sought among this many of the largest effects, and must hold in this fraction of the surfaces.
MAX_INTERACTING_COLUMNS = 4
MIN_INTERACTION_SUPPORT = 0.9
# Heuristic: an interaction must change an effect by this fraction of the target's SD.
MIN_RELATIVE_INTERACTION = 0.6


class EffectKind(StrEnum):
    """How a column affects a target. The values appear in JSON output."""

    INCREASES = "increases"
    DECREASES = "decreases"
    OPTIMUM = "optimum"
    DEPENDS_ON_LEVEL = "depends on level"
    NONE = "no clear effect"


class Surfaces(NamedTuple):
    """Response surfaces that the data support, and the SD of the target.

    `predict` maps features to an array of shape (surface_count, row_count), in the unit of the target.
    """

    predict: Callable[[Features], FloatArray]
    target_sd: float


@dataclass(frozen=True, kw_only=True)
class Effect:
    """The effect of one column on one target, averaged over the other columns.

    Attributes
    ----------
    column : str
        Name of the column.
    kind : EffectKind
        The direction or shape of the effect, or that none is clear.
    support : float
        The fraction of plausible response surfaces in which the effect is of practical size.
    size : float
        The highest minus the lowest mean response over the column's training range, in the unit of the target.
    highest_level, lowest_level : float or str
        The values of the column at which the mean response is highest and lowest.
    optimum : float or None
        For the kind ``optimum``, the one of those that lies inside the range.
    changes_sign : bool
        Whether the direction depends on the other columns. `size` is then the mean of the ranges for single rows.
    interactions : tuple of str
        The columns on whose level this effect clearly depends.
    confounded_with : tuple of str
        The columns that varied in step with this one. The effect is that of all of them together.
    balanced_by : tuple of str
        The other components of its mixture, which make room for it in their own proportions.
    """

    column: str
    kind: EffectKind
    support: float
    size: float
    highest_level: float | str
    lowest_level: float | str
    optimum: float | None = None
    changes_sign: bool = False
    interactions: tuple[str, ...] = ()
    confounded_with: tuple[str, ...] = ()
    balanced_by: tuple[str, ...] = ()


def estimate_effects(
    surfaces: Surfaces, dataset: Dataset, curve_indices: IntArray, *, has_signal: bool
) -> list[Effect]:
    """Return the effect of each column of `dataset`, over the range of its curves `curve_indices`.

    Unless `has_signal`, no effect is clear, whatever the `surfaces` say.
    """
    groups = FeatureGroups.from_roles(dataset.roles)
    features = Features.from_dataset(dataset).select_rows(curve_indices)
    values = groups.tabulate_values(dataset).iloc[curve_indices].reset_index(drop=True)
    background = features.select_rows(select_evenly_spaced_indices(len(features), BACKGROUND_ROW_COUNT))
    levels = choose_levels(values, features, groups, dataset.roles)
    effects = {}
    for name, column_levels in levels.items():
        rows = column_levels.apply_to(background, groups)
        responses = surfaces.predict(rows).reshape(-1, len(column_levels.values), len(background))
        effect = _classify_effect(name, column_levels, responses, surfaces.target_sd)
        effects[name] = effect if has_signal else replace(effect, kind=EffectKind.NONE, optimum=None)

    clear_effects = [effect for effect in effects.values() if effect.kind is not EffectKind.NONE]
    largest_effects = sorted(clear_effects, key=lambda effect: -effect.size)[:MAX_INTERACTING_COLUMNS]
    for first, second in combinations(largest_effects, 2):
        if second.column in (*first.confounded_with, *first.balanced_by):
            continue
        rows = background
        for effect in (first, second):
            rows = _select_extremes(levels[effect.column], effect).apply_to(rows, groups)
        if _has_interaction(surfaces.predict(rows).reshape(-1, 2, 2, len(background)), surfaces.target_sd):
            for name, other_name in ((first.column, second.column), (second.column, first.column)):
                effects[name] = replace(effects[name], interactions=(*effects[name].interactions, other_name))
    return list(effects.values())


def _select_extremes(levels: Levels, effect: Effect) -> Levels:
    """Return the two ends of numeric `levels`, or else the levels at which `effect` is lowest and highest."""
    if isinstance(effect.highest_level, str):
        return levels.select([effect.lowest_level, effect.highest_level])
    return levels.select([levels.values[0], levels.values[-1]])


def _classify_effect(column: str, levels: Levels, responses: FloatArray, target_sd: float) -> Effect:
    """Describe `responses` of shape (surface_count, level_count, row_count), at the `levels` of `column`."""
    row_sizes = np.ptp(responses, axis=1).mean(axis=1)
    profiles = responses.mean(axis=2)
    profile = np.median(profiles, axis=0)
    effect = Effect(
        column=column,
        kind=EffectKind.NONE,
        support=float(np.mean(row_sizes > MIN_RELATIVE_SIZE * target_sd)),
        size=float(np.ptp(profile)),
        highest_level=levels.values[int(profile.argmax())],
        lowest_level=levels.values[int(profile.argmin())],
        confounded_with=levels.confounded_with,
        balanced_by=levels.balanced_by,
    )
    if effect.support < MIN_SUPPORT:
        return effect
    if effect.size < MIN_CONSISTENT_FRACTION * np.median(row_sizes):
        return replace(effect, kind=EffectKind.DEPENDS_ON_LEVEL, size=float(np.median(row_sizes)), changes_sign=True)
    if isinstance(effect.highest_level, str):
        return replace(effect, kind=EffectKind.DEPENDS_ON_LEVEL)
    ends = profiles[:, [0, -1]]
    # For a maximum and for a minimum: the prominence that the fraction `MIN_SUPPORT` of the surfaces reach.
    peak_prominence, valley_prominence = np.quantile(
        [profiles.max(axis=1) - ends.max(axis=1), ends.min(axis=1) - profiles.min(axis=1)], 1 - MIN_SUPPORT, axis=1
    )
    optimum = effect.highest_level if peak_prominence > valley_prominence else effect.lowest_level
    is_prominent = max(peak_prominence, valley_prominence) > MIN_OPTIMUM_PROMINENCE * effect.size
    if is_prominent and optimum not in (levels.values[0], levels.values[-1]):
        return replace(effect, kind=EffectKind.OPTIMUM, optimum=float(optimum))
    return replace(effect, kind=EffectKind.INCREASES if profile[-1] > profile[0] else EffectKind.DECREASES)


def _has_interaction(responses: FloatArray, target_sd: float) -> bool:
    """Return whether `responses` of shape (surface_count, 2, 2, row_count), on a square of two columns, interact."""
    contrasts = np.diff(np.diff(responses.mean(axis=3), axis=1), axis=2).ravel()
    is_large = np.sign(np.median(contrasts)) * contrasts > MIN_RELATIVE_INTERACTION * target_sd
    return bool(is_large.mean() >= MIN_INTERACTION_SUPPORT)
