"""Subtraction of blank curves, which are sampled alongside the formulations."""

import re
from dataclasses import replace

import numpy as np

from elute.core.exceptions import AmbiguousInputError, EluteError, Interpretation
from elute.core.grouping import compute_group_means, factorize_rows
from elute.core.typing import BoolArray
from elute.data.profiles import Profiles
from elute.reading.builders.assay import AssaySetting

DEFAULT_BLANK_PATTERN = r"blank(?: ?\d+)?"
# A formulation without drug is either the blank of the others, or a control that is reported beside them.
_PLACEBO_PATTERN = re.compile(r"(?i)\b(?:placebo|blank|empty|unloaded|drug[ -]free)\b")


def find_blank_curves(samples: Profiles, blank: AssaySetting) -> BoolArray:
    """Return a mask of the curves of `samples` whose name or label marks them as blanks.

    `blank` is the user's setting: the name of the blank curves, or None for names such as "Blank 2". The mask is
    all False if `blank` is a number, or if every curve matches.
    """
    curves = samples.curves
    blank_name = blank if isinstance(blank, str) else None
    pattern = re.compile(re.escape(blank_name) if blank_name else DEFAULT_BLANK_PATTERN, re.IGNORECASE)
    label_columns = np.array([curves.profile_names, *curves.labels.values()])
    is_blank = np.array([any(map(pattern.fullmatch, labels)) for labels in label_columns.T], bool)
    has_constant_blank = blank is not None and not blank_name
    if has_constant_blank or is_blank.all():
        return np.zeros(len(is_blank), bool)
    return is_blank


def validate_no_placebo(samples: Profiles) -> None:
    """Raise `AmbiguousInputError` if only some curves of `samples` are named as a formulation without drug."""
    curves = samples.curves
    for labels in (*curves.labels.values(), curves.profile_names):
        names = list(dict.fromkeys(labels))
        placebo_names = list(filter(_PLACEBO_PATTERN.search, names))
        if 0 < len(placebo_names) < len(names):
            raise AmbiguousInputError(
                f"'{placebo_names[0]}' in {samples.source} may be the blank of the other curves.",
                location=samples.source,
                interpretations=[
                    *(
                        Interpretation(description=f"subtraction of '{name}' at each time", options={"blank": name})
                        for name in placebo_names
                    ),
                    Interpretation(description="curves that need no blank", options={"blank": "0"}),
                ],
            )


def subtract_blank_curves(samples: Profiles, is_blank_curve: BoolArray) -> Profiles:
    """Subtract from each reading the mean blank at the same time in the same medium, and drop the blank curves.

    Parameters
    ----------
    samples
        The readings, including those of the blanks.
    is_blank_curve : ndarray of shape (curve_count,)
        Mask of the blank curves.

    Raises
    ------
    EluteError
        If a reading after time zero has no blank.
    """
    curves = samples.curves
    is_blank_row = is_blank_curve[samples.curve_index]
    # A condition is matched only if every blank states it; otherwise the blanks apply to all of its levels.
    condition_columns = [
        curves.labels[name][samples.curve_index]
        for name in curves.condition_columns
        if all(curves.labels[name][is_blank_curve])
    ]
    group_codes = factorize_rows([samples.time, *condition_columns], len(is_blank_row))
    has_reading = ~np.isnan(samples.value)
    is_blank_reading = is_blank_row & has_reading
    has_blank = np.isin(group_codes, group_codes[is_blank_reading])
    unmatched_rows = np.flatnonzero(~has_blank & ~is_blank_row & (samples.time > 0) & has_reading)
    if len(unmatched_rows):
        raise EluteError(
            f"The blank has no reading at {samples.time[unmatched_rows[0]]:g}. Fill it in, or give one value with "
            "`blank`."
        )
    blank_means = compute_group_means(
        group_codes[is_blank_reading], samples.value[is_blank_reading], group_codes.max() + 1
    )
    # A cell such as "<LOQ" is read as exactly zero, and must stay zero.
    corrected_readings = np.where(samples.value == 0, 0, samples.value - blank_means[group_codes])
    return replace(samples, value=corrected_readings).select_curves(~is_blank_curve)
