"""Recognition of the columns that contain the physical quantities of a nanocarrier, and of their units."""

import re
from collections.abc import Sequence

import pandas as pd

from elute.core.exceptions import DataError
from elute.core.units import CENTIMETERS_PER_UNIT, MG_PER_ML_PER_UNIT, SECONDS_PER_UNIT, find_time_unit, find_unit
from elute.data.header_patterns import ColumnKind, classify_header, has_percent_unit, normalize_header
from elute.data.schema import PhysicalQuantity
from elute.reading.parsing.columns import ColumnParser

MG_PER_ML_PER_PERCENT_WV = 10.0
DALTONS_PER_KILODALTON = 1e3
# Heuristics for the coded levels of a design. The axial points of usual central composite designs lie within this
# magnitude, and a single negative value among many is a typing error.
MAX_CODED_LEVEL = 3
MIN_NEGATIVE_LEVEL_FRACTION = 0.1

# These patterns must match the whole result of `normalize_header`.
_DRUG = r"(?:drug|api|d|[a-z]+(?:abine|taxel|rubicin|platin|umin))"
_CARRIER = r"(?:polymer|lipids?|carrier|matrix|excipient|plga|pla|pcl|chitosan|[plmc])"
_RATIO_PREFIX = r"(?:(?:initial|feed|ratio|of) )*"
_RATIO_SUFFIX = r"(?: (?:peg|mass|weight|feed|ratio|r|w|wt))*"
_DRUG_TO_CARRIER_PATTERN = rf"{_RATIO_PREFIX}{_DRUG} (?:to )?{_CARRIER}{_RATIO_SUFFIX}|(?:feed|loading) ratio"
_CARRIER_TO_DRUG_PATTERN = rf"{_RATIO_PREFIX}{_CARRIER} (?:to )?{_DRUG}{_RATIO_SUFFIX}"
_CONCENTRATION_PATTERN = rf"(?:{_CARRIER}|(?:nano)?particles?) conc\w*(?: \w+)*"
_WASH_TIME_PATTERN = r"(?:wash(?:ing)? (?:time|duration)|t wash)(?: \w+)?"
_MOLAR_MASS_PATTERN = r"(?:drug|mol|api|molecule|smiles) (?:mw|mol\w* (?:weight|wt|mass))|molar mass"


def find_quantities(headers: Sequence[str], ratio_headers: Sequence[str] = ()) -> tuple[PhysicalQuantity, ...]:
    """Return the first of each kind of quantity among the numeric columns `headers`.

    `ratio_headers` are the columns that the user declared as the drug-to-carrier ratio, which take precedence.
    """
    quantity_by_kind: dict[str, PhysicalQuantity] = {}
    classified_first = sorted(headers, key=lambda header: classify_header(header) is ColumnKind.OTHER)
    for header in [*ratio_headers, *classified_first]:
        quantity = _recognize_quantity(header, is_declared_ratio=header in ratio_headers)
        if quantity is not None:
            quantity_by_kind.setdefault(quantity.kind, quantity)
    return tuple(quantity_by_kind.values())


def validate_signs(parser: ColumnParser, frame: pd.DataFrame, quantities: Sequence[PhysicalQuantity]) -> None:
    """Raise `DataError` if one of `quantities`, other than the zeta potential, has a negative value in `frame`."""
    for quantity in quantities:
        header = parser.table.find_header(quantity.column)
        if quantity.kind == "zeta" or quantity.column not in frame or header is None:
            continue
        values = frame[quantity.column].to_numpy()
        is_negative = values < 0
        if is_negative.any():
            row_index = int(is_negative.argmax())
            location = parser.table.format_cell_address(row_index, header)
            raise DataError(
                f"{location} holds {values[row_index]:g}, but a {quantity.kind} cannot be negative. "
                "Correct the cell, or leave it empty.",
                location=location,
            )


def has_coded_levels(values: pd.Series) -> bool:
    """Return whether `values` are the coded levels of a design, such as −1, 0 and 1."""
    return bool(values.abs().max() <= MAX_CODED_LEVEL and (values < 0).mean() > MIN_NEGATIVE_LEVEL_FRACTION)


def _recognize_quantity(header: str, *, is_declared_ratio: bool) -> PhysicalQuantity | None:
    """Return the quantity that `header` denotes; None if it denotes none, or its unit cannot be converted."""
    words = normalize_header(header)
    if re.fullmatch(_CARRIER_TO_DRUG_PATTERN, words):
        return PhysicalQuantity(kind="ratio", column=header, exponent=-1)
    if is_declared_ratio or re.fullmatch(_DRUG_TO_CARRIER_PATTERN, words):
        return PhysicalQuantity(kind="ratio", column=header, factor=0.01 if has_percent_unit(header) else 1.0)
    if classify_header(header) is ColumnKind.SIZE and "log" not in header.casefold():
        unit = find_unit(header, CENTIMETERS_PER_UNIT) or "nm"
        nanometers_per_unit = CENTIMETERS_PER_UNIT[unit] / CENTIMETERS_PER_UNIT["nm"]
        return PhysicalQuantity(kind="size", column=header, factor=nanometers_per_unit)
    if classify_header(header) is ColumnKind.CHARGE:
        return PhysicalQuantity(kind="zeta", column=header)
    if re.fullmatch(_CONCENTRATION_PATTERN, words):
        factor = _find_concentration_factor(header)
        return None if factor is None else PhysicalQuantity(kind="concentration", column=header, factor=factor)
    if re.fullmatch(_WASH_TIME_PATTERN, words):
        return PhysicalQuantity(kind="wash time", column=header, factor=SECONDS_PER_UNIT[find_time_unit(header) or "s"])
    if re.fullmatch(_MOLAR_MASS_PATTERN, words):
        daltons_per_unit = DALTONS_PER_KILODALTON if "kda" in header.casefold() else 1.0
        return PhysicalQuantity(kind="molar mass", column=header, factor=daltons_per_unit)
    return None


def _find_concentration_factor(header: str) -> float | None:
    """Return the factor from the unit of `header` to mg/mL: 1 if it states no unit, and None if it is unknown."""
    unit = find_unit(header, MG_PER_ML_PER_UNIT)
    if unit:
        return MG_PER_ML_PER_UNIT[unit]
    if re.search(r"% ?\(?w/v", header):
        return MG_PER_ML_PER_PERCENT_WV
    has_unit = re.search(r"[(\[%]", header) is not None
    return None if has_unit else 1.0
