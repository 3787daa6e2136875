"""Comparison of what the reader makes of a random file with the data that the file shows."""

import re
from enum import Enum
from typing import NamedTuple

import numpy as np

from elute.core.exceptions import AmbiguousInputError, EluteError
from elute.reading.builders.profiles import read_profiles
from tests.support.random_files.files import save_study
from tests.support.random_files.sheets import render_study
from tests.support.random_files.styles import FULL_SCALES, SECONDS_PER_UNIT

# A file can have several independent ambiguities, which are asked one after the other.
MAX_QUESTION_COUNT = 3


class Outcome(Enum):
    """The result of reading one file without options."""

    CORRECT = "correct"
    QUESTION = "question"  # One of the offered interpretations gives the data.
    REFUSED = "refused"  # An error, or a question none of whose interpretations gives the data.
    WRONG = "wrong"


class Verdict(NamedTuple):
    """An outcome, and the message or difference that explains it. `parameter` is the first that a question offers."""

    outcome: Outcome
    detail: str = ""
    parameter: str = ""


def check_random_file(seed, directory):
    """Write the file of `seed` into `directory`, read it, and return the `Verdict`."""
    rendered_study = render_study(seed)
    return _check_file(rendered_study, save_study(rendered_study, directory, seed), {}, MAX_QUESTION_COUNT)


def _check_file(rendered_study, path, options, remaining_question_count):
    try:
        profiles = _read_with_dose(rendered_study, path, options)
    except AmbiguousInputError as error:
        for interpretation in error.interpretations if remaining_question_count else ():
            verdict = _check_file(rendered_study, path, options | interpretation.options, remaining_question_count - 1)
            if verdict.outcome in (Outcome.CORRECT, Outcome.QUESTION):
                return Verdict(Outcome.QUESTION, str(error), next(iter(interpretation.options)))
        return Verdict(Outcome.REFUSED, f"No interpretation gives the data: {error}")
    except EluteError as error:
        return Verdict(Outcome.REFUSED, str(error))
    difference = _find_difference(rendered_study, profiles)
    return Verdict(Outcome.WRONG, difference) if difference else Verdict(Outcome.CORRECT)


def _read_with_dose(rendered_study, path, options):
    """Read `path` with `options`. Give the dose only if the file has amounts, and the reader requires it."""
    try:
        return read_profiles(path, options)
    except EluteError as error:
        if rendered_study.style.quantity != "amount" or "dose" not in error.parameters:
            raise
    return read_profiles(path, options, FULL_SCALES["amount"])


def _find_difference(rendered_study, profiles):
    """Return the first difference in unit, curves, profiles, names or SDs; or an empty string."""
    style = rendered_study.style
    expected_unit = None if style.time_location == "none" else style.time_unit
    if (profiles.time_unit is None) != (expected_unit is None):
        return f"The time unit is {profiles.time_unit}, not {expected_unit}."
    if profiles.dose != FULL_SCALES[style.quantity]:
        return f"The full scale is {profiles.dose}, not {FULL_SCALES[style.quantity]}."
    observed = profiles.observed_profiles
    seconds = observed.time * SECONDS_PER_UNIT.get(profiles.time_unit, 1)
    expected_seconds = np.multiply(rendered_study.times, SECONDS_PER_UNIT.get(expected_unit, 1))
    actual_profiles = []
    for profile_index in np.unique(observed.curves.profile_index):
        curve_indices = np.flatnonzero(observed.curves.profile_index == profile_index)
        masks = [observed.curve_index == index for index in curve_indices]
        curves = sorted(_list_points(seconds[mask], observed.value[mask]) for mask in masks)
        sds = _list_points(seconds[masks[0]], observed.sd[masks[0]])
        labels = [values[curve_indices[0]] for values in observed.curves.labels.values()]
        actual_profiles.append((curves, sds, " ".join([observed.curves.profile_names[curve_indices[0]], *labels])))
    names = [name for _, _, name in actual_profiles]
    if len(actual_profiles) != len(rendered_study.all_series):
        return f"There are {len(names)} profiles, not {len(rendered_study.all_series)}: {names[:6]}."
    # A word that all products share, such as "Lot", is not needed to identify one.
    shared_words = set.intersection(*(set(series.product.split()) for series in rendered_study.all_series))
    for series in rendered_study.all_series:
        expected_curves = sorted(_list_points(expected_seconds, curve) for curve in series.curves)
        matches = [(sds, name) for curves, sds, name in actual_profiles if curves == expected_curves]
        if not matches:
            counts = [len(curves) for curves, _, _ in actual_profiles]
            return f"No profile has the curves of '{series.product}'. {names[:6]} have {counts[:6]} curves."
        keys = [{"product": series.product, "condition": series.condition_key}[f] for f in rendered_study.named_factors]
        words = [word for key in keys for word in key.split() if word not in shared_words]
        if not any(all(_normalize_name(word) in _normalize_name(name) for word in words) for _, name in matches):
            return f"The profile of {keys} is named '{matches[0][1]}'."
        if series.sds and _list_points(expected_seconds, series.sds) not in [sds for sds, _ in matches]:
            return f"The SDs of '{series.product}' are {matches[0][0][:2]}."
    return ""


def _list_points(seconds, values):
    """Return the (time, value) pairs after time zero, without missing values."""
    pairs = zip(seconds, np.array(values, float), strict=True)
    return [(round(float(time), 3), round(float(value), 6)) for time, value in pairs if time and not np.isnan(value)]


def _normalize_name(name):
    return re.sub(r"[\W_]", "", name).casefold()
