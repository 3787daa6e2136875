"""Classification of the release mechanism by the Korsmeyer-Peppas exponent, where the data support one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import InvalidParameterError
from elute.core.messages import format_names
from elute.core.typing import FloatArray, IntArray, StringArray


class ReferenceExponents(NamedTuple):
    """The exponents n of the two limiting mechanisms for one shape of dosage form."""

    fickian: float
    case_ii: float


EXPONENTS_BY_SHAPE = {
    "film": ReferenceExponents(fickian=0.50, case_ii=1.00),
    "cylinder": ReferenceExponents(fickian=0.45, case_ii=0.89),
    "sphere": ReferenceExponents(fickian=0.43, case_ii=0.85),
}
# In ascending order of the exponent.
MECHANISM_NAMES = (
    "slower than Fickian diffusion",
    "Fickian diffusion",
    "anomalous transport",
    "case II transport",
    "super case II transport",
)
# Heuristic: an exponent this close to a reference value is assigned to that mechanism.
EXPONENT_TOLERANCE = 0.03
# Heuristic: below this R², the power law does not describe the curve, so its exponent has no meaning.
MIN_R2 = 0.95

_SHAPE_ALIASES = {"slab": "film", "tablet": "cylinder"}


def parse_shape(name: str | None) -> str | None:
    """Return the key of `EXPONENTS_BY_SHAPE` that `name` spells, or raise `InvalidParameterError`. None stays None."""
    if name is None:
        return None
    shape = _SHAPE_ALIASES.get(name.casefold(), name.casefold())
    if shape not in EXPONENTS_BY_SHAPE:
        requirement = f"one of {format_names(EXPONENTS_BY_SHAPE)}"
        raise InvalidParameterError(parameter="shape", value=name, requirement=requirement)
    return shape


def classify_mechanisms(power_law_fits: pd.DataFrame, shape: str | None) -> pd.DataFrame:
    """Name the mechanism of each curve whose confidence interval of n lies within one class.

    Parameters
    ----------
    power_law_fits
        The result of `fit_laws` for ``korsmeyer-peppas+to60``.
    shape
        A key of `EXPONENTS_BY_SHAPE`. If None, a mechanism is named only if it holds for every shape.

    Returns
    -------
    DataFrame
        A row for each curve, with the exponent and either `mechanism` or `why_none`.
    """
    table = power_law_fits.reindex(columns=["id", "n_points", "r2", "n", "n_lower", "n_upper"])
    shapes = [shape] if shape else list(EXPONENTS_BY_SHAPE)
    lower_classes = _classify_exponents(table["n_lower"].to_numpy(float), shapes)
    upper_classes = _classify_exponents(table["n_upper"].to_numpy(float), shapes)
    # The first reason that applies is reported.
    mask_by_reason = {
        "fewer than three points up to 60%": power_law_fits["status"] == "too few points",
        "the power law does not fit": (power_law_fits["status"] != "ok") | ~(table["r2"] >= MIN_R2),
        "the interval of n spans classes": (lower_classes != upper_classes).all(axis=0),
        "it depends on the shape (`shape`)": lower_classes.min(axis=0) != upper_classes.max(axis=0),
    }
    reasons: StringArray = np.select(list(mask_by_reason.values()), list(mask_by_reason), "")
    mechanisms = np.where(reasons == "", np.array(MECHANISM_NAMES)[lower_classes[0]], "")
    return table.assign(mechanism=mechanisms, why_none=reasons)


def _classify_exponents(exponents: FloatArray, shapes: Sequence[str]) -> IntArray:
    """Return indices into `MECHANISM_NAMES`, with a row for each of `shapes` and a column for each of `exponents`."""
    classes = []
    for shape in shapes:
        boundaries = np.add.outer(EXPONENTS_BY_SHAPE[shape], (-EXPONENT_TOLERANCE, EXPONENT_TOLERANCE)).ravel()
        classes.append(np.searchsorted(boundaries, exponents))
    return np.array(classes)
