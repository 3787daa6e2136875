"""Metadata of the reading options, which commands accept as ``**keywords`` typed by a TypedDict."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

from elute.commands.options.declaration import Option
from elute.core.units import SECONDS_PER_UNIT
from elute.preprocessing.spectra import FUNCTION_BY_STEP
from elute.reading.builders.profiles import CurveOptions
from elute.reading.layout.choices import NUMBERED_CHOICES, UNLABELED_CHOICES
from elute.reading.schema.overrides import ReadOptions, SheetOptions, TableOptions
from elute.reading.schema.scales import FULL_SCALE_BY_NAME

TIME_UNIT = Option(help="The unit of times that have none; min reads 5:30 as min:s.", choices=lambda: SECONDS_PER_UNIT)
TIME_COLUMN = Option(label="Time column", help="The time column.", suggestions="columns")
ID_COLUMN = Option(label="ID column", help="The column that names a curve or sample.", suggestions="columns")
IGNORED_COLUMNS = Option(label="Columns to leave out", help="A column to leave out.", suggestions="columns")
_CONDITION_COLUMNS = Option(
    label="Test conditions", help="A condition of the test, such as the medium.", suggestions="columns"
)
_SCALE = Option(
    label="Scale of release",
    help="Whether release is in percent or a fraction; mixed if only some curves are fractions.",
    choices=lambda: FULL_SCALE_BY_NAME,
)
_MISSING_TOKENS = Option(
    label="Missing-value markers",
    help="A cell content that denotes a missing value, such as -999.",
    allows_leading_hyphen=True,
)

TimeUnit = Annotated[str | None, TIME_UNIT]

_TABLE_OPTIONS = {
    "sheet": Option(help="The one sheet to read."),
    "cells": Option(label="Cell range", help="The only cells to read, such as B3:F20, B:F or 3:20."),
    "header_row": Option(help="The number of the row with the headers."),
    "time_unit": TIME_UNIT,
    "scale": _SCALE,
    "missing": _MISSING_TOKENS,
    "numbered": Option(
        label="Numbered names are",
        help="What numbered names such as CS 1 and CS 2 denote.",
        choices=lambda: NUMBERED_CHOICES,
    ),
    "unlabeled": Option(
        label="Unlabeled columns are",
        help="What a small column after a curve contains, if its header does not say.",
        choices=lambda: UNLABELED_CHOICES,
    ),
    "blocks": Option(
        label="Unnamed blocks are",
        help="What blocks of rows are if they repeat the same times and have no names.",
        choices=lambda: NUMBERED_CHOICES,
    ),
    "header_times": Option(
        label="Times of numbered columns", help="The sampling times of columns such as X1, X2 and X3: 10,20,30."
    ),
}
_ROLE_OPTIONS = {
    "target": Option(label="What to predict", help="A column to predict.", suggestions="columns"),
    "time": TIME_COLUMN,
    "id": ID_COLUMN,
    "group": Option(
        help="The column whose entries are held out whole in validation, such as the study.", suggestions="columns"
    ),
    "ignore": IGNORED_COLUMNS,
    "condition": _CONDITION_COLUMNS,
    "measured": Option(
        label="Measured after making", help="A descriptor known only once the batch is made.", suggestions="columns"
    ),
    "descriptor": Option(
        label="Keep as descriptors",
        help="A column to keep as a descriptor, whatever its header.",
        suggestions="columns",
    ),
    "ratio": Option(help="The column with the mass of drug supplied over that of carrier.", suggestions="columns"),
    "spectra": Option(help="A table of spectra or a directory of instrument files, named in a column of the table."),
    "preprocess": Option(
        help=f"Steps for each spectrum, in order, from {', '.join(FUNCTION_BY_STEP)}; or none. The default is despike. "
        "For example despike,baseline,smooth:51,snv.",
        is_repeatable=False,
    ),
}
_CURVE_OPTIONS = {
    "target": Option(
        label="Column of release", help="The column of values.", is_repeatable=False, suggestions="columns"
    ),
    "time": TIME_COLUMN,
    "id": ID_COLUMN,
    "product": Option(help="The column that names the products.", suggestions="columns"),
    "replicate": Option(help="The column that numbers the units of a product.", suggestions="columns"),
    "condition": _CONDITION_COLUMNS,
    "ignore": IGNORED_COLUMNS,
    "exclude": Option(
        label="Curves to leave out",
        help="A curve to leave out, by its name or remark.",
        suggestions="marked_curves",
        allows_other_values=True,
    ),
}


def _assign_group(options: Mapping[str, Option], group: str) -> dict[str, Option]:
    return {name: replace(option, group=group) for name, option in options.items()}


_TABLE_GROUP = _assign_group(_TABLE_OPTIONS, "Reading (for one file of several, append to its path: FILE::sheet=NAME)")
_ROLE_GROUP_TITLE = "Column roles (recognised from the headers unless given)"

KEYWORD_GROUPS: dict[type, dict[str, Option]] = {
    SheetOptions: _TABLE_GROUP,
    TableOptions: _TABLE_GROUP,
    ReadOptions: _TABLE_GROUP | _assign_group(_ROLE_OPTIONS, _ROLE_GROUP_TITLE),
    CurveOptions: _TABLE_GROUP | _assign_group(_CURVE_OPTIONS, _ROLE_GROUP_TITLE),
}
