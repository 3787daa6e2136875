"""Parser of the quantity in a goal, such as ``Size``, ``Release@2h`` or ``f2@Reference``."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.durations import split_duration
from elute.core.exceptions import EluteError
from elute.core.messages import format_names, suggest_choice
from elute.core.parameters import format_parameter
from elute.core.units import SECONDS_PER_UNIT, find_time_unit
from elute.data.column_names import match_column
from elute.data.header_patterns import remove_unit
from elute.data.profiles import Profiles
from elute.data.schema import Roles, Target
from elute.similarity.f2 import select_time_points
from elute.specifications.curve_quantities import ResponseQuantity, SimilarityFactor, TargetValue
from elute.specifications.text import MAX_MAGNITUDE, is_number

F2_NAME = "f2"
# The regulatory guidelines require at least three time points for f2.
MIN_REFERENCE_POINTS = 3
# Denser reference profiles are subsampled, because the cost of a search grows with the number of times.
MAX_REFERENCE_POINTS = 24

_QUALIFIER_SEPARATOR = re.compile(r" ?@ ?| at | after ")


def parse_quantity(
    quantity_text: str, goal_text: str, roles: Roles, targets: Sequence[Target], reference: Profiles | None
) -> ResponseQuantity:
    """Parse `quantity_text`, which names one of `targets` with any time, or an f2 against `reference`.

    `roles` are those of the model, and `goal_text` is the whole goal, for error messages.
    """
    target_by_name = {target.name: target for target in targets}
    name, qualifier = _split_qualifier(quantity_text, target_by_name)
    has_f2_column = any(column.casefold() == F2_NAME for column in target_by_name)
    if name.strip().casefold() == F2_NAME and not has_f2_column:
        return _build_similarity_factor(qualifier, roles, reference)

    column = _find_target_column(name, target_by_name, roles, goal_text)
    target = target_by_name[column]
    if not target.is_curve:
        if qualifier:
            raise EluteError(f"In the goal '{goal_text}', '{column}' has no time.")
        return TargetValue(label=column, target=target)
    if not qualifier:
        raise EluteError(
            f"In the goal '{goal_text}', '{column}' is a curve, so give a time, as in {remove_unit(column)}@2."
        )
    time_header = str(roles.time_column)
    time = _parse_time(qualifier.strip(), time_header, goal_text)
    return TargetValue(label=f"{column}@{time:g}{find_time_unit(time_header) or ''}", target=target, times=(time,))


def _split_qualifier(quantity_text: str, target_names: Collection[str]) -> tuple[str, str]:
    """Split `quantity_text` into a name and the time or profile name after it, unless it is in `target_names`."""
    parts = _QUALIFIER_SEPARATOR.split(quantity_text, maxsplit=1)
    if quantity_text in target_names or len(parts) == 1:
        return quantity_text, ""
    return parts[0], parts[1]


def _find_target_column(name: str, target_names: Collection[str], roles: Roles, goal_text: str) -> str:
    """Return the one of `target_names` that `name` refers to, or raise an error that states the column's role."""
    column = match_column(name, target_names)
    if column is not None:
        return column
    setting = match_column(name, roles.source_columns)
    if setting:
        raise EluteError(
            f"The goal '{goal_text}' names the setting '{setting}'. Limit it with `factor` or, if it is measured after "
            f"making, add {format_parameter('measured', setting)}."
        )
    ignored_column = match_column(name, roles.ignored)
    if ignored_column:
        raise EluteError(f"The model did not learn '{ignored_column}'. Train it again, naming that among `target`.")
    raise EluteError(f"The goal '{goal_text}' names no target of the model. {suggest_choice(name, target_names)}")


def _parse_time(time_text: str, time_header: str, goal_text: str) -> float:
    """Return `time_text`, such as ``7 days``, in the unit of the model's `time_header`."""
    number, unit = split_duration(time_text) or (time_text, None)
    if not is_number(number) or not 0 < float(number) < MAX_MAGNITUDE:
        raise EluteError(
            f"In the goal '{goal_text}', '{time_text}' is no time after zero. Write one like 2h or 7 days."
        )
    return float(number) * _get_time_conversion_factor(unit and find_time_unit(unit), time_header, f"'{goal_text}'")


def _get_time_conversion_factor(unit: str | None, time_header: str, source: str) -> float:
    """Return the factor from the time `unit` of `source` to that of `time_header`; 1 if `source` has no unit."""
    if not unit:
        return 1.0
    model_unit = find_time_unit(time_header)
    if not model_unit:
        raise EluteError(
            f"The model's '{time_header}' has no unit, so the times of {source} cannot be converted. Give them without "
            "a unit, as the training table has them; or put the unit in that table's header and train again."
        )
    return SECONDS_PER_UNIT[unit] / SECONDS_PER_UNIT[model_unit]


def _build_similarity_factor(profile_name: str, roles: Roles, reference: Profiles | None) -> SimilarityFactor:
    """Build the f2 of the model's first release curve against the profile `profile_name` of `reference`."""
    target = next((target for target in roles.targets if target.is_curve and target.upper_bound), None)
    if target is None:
        raise EluteError("An f2 goal needs a model of release curves, as a fraction or percentage of the dose.")
    if reference is None:
        raise EluteError("An f2 goal needs a reference profile. Give its file as `reference`.")

    profile = _select_mean_profile(reference, profile_name)
    released_fraction = profile.value / profile.dose
    released_percent = 100 * released_fraction
    rows = np.flatnonzero(select_time_points(released_percent, released_percent, "reference"))
    if len(rows) < MIN_REFERENCE_POINTS:
        raise EluteError(f"f2 needs three times until the reference passes 85%, and {profile.source} has {len(rows)}.")
    rows = rows[select_evenly_spaced_indices(len(rows), MAX_REFERENCE_POINTS)]
    times = profile.time[rows] * _get_time_conversion_factor(profile.time_unit, str(roles.time_column), profile.source)
    reference_values = released_fraction[rows] * (target.upper_bound or 1)
    return SimilarityFactor(
        label=f"{F2_NAME}@{profile_name}" if profile_name else F2_NAME,
        target=target,
        times=tuple(times.tolist()),
        reference_values=tuple(reference_values.tolist()),
    )


def _select_mean_profile(reference: Profiles, profile_name: str) -> Profiles:
    """Return the mean profile `profile_name` of `reference`. The name may be empty if there is only one."""
    means = reference.observed_profiles.mean_profiles
    profile_ids = means.curves.ids
    index_by_name = {profile_id.casefold(): index for index, profile_id in enumerate(profile_ids)}
    if profile_name.casefold() not in index_by_name and (profile_name or len(index_by_name) > 1):
        raise EluteError(
            f"{reference.source} has the curves {format_names(profile_ids)}. Choose one, as in "
            f"'f2@{profile_ids[0]}>=50'."
        )
    return means.select_rows(means.curve_index == index_by_name.get(profile_name.casefold(), 0))
