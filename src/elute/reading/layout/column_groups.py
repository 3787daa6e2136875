"""Grouping of the columns of a wide table that belong together, such as a mean and its standard deviation."""

from collections import Counter
from dataclasses import dataclass

from elute.data.header_patterns import has_percent_unit
from elute.reading.layout.wide_columns import HeaderTime, ReadingColumn, split_column_names
from elute.reading.parsing.labels import ReplicateLabel, infer_quantity_header

# The columns of one curve, or of one time point if the headers are times, by the header of their quantity.
ColumnGroup = dict[str, ReadingColumn]


@dataclass(frozen=True, kw_only=True)
class GroupedColumns:
    """The columns of readings in a wide table, grouped for melting.

    Attributes
    ----------
    groups
        The groups, each of which becomes one copy of the table's rows.
    skipped_headers
        Headers of the statistics that are in no group.
    """

    groups: list[ColumnGroup]
    skipped_headers: list[str]

    @property
    def first_columns(self) -> list[ReadingColumn]:
        """The first column of each group, which determines its name and time."""
        return [_get_first_column(group) for group in self.groups]

    @property
    def quantities(self) -> list[str]:
        """The distinct quantities, in order of first occurrence."""
        return list(dict.fromkeys(quantity for group in self.groups for quantity in group))


def group_reading_columns(reading_columns: list[ReadingColumn], title: str) -> GroupedColumns:
    """Group `reading_columns` by name and time. The table's `title` can supply the quantity that they do not name.

    A mean is skipped, with the statistics that follow it, if its replicates are present.
    """
    stated_quantities = [column.quantity for column in reading_columns if column.quantity and column.is_curve]
    default_quantity = _infer_default_quantity(stated_quantities, title)
    has_multiple_quantities = len({*stated_quantities, default_quantity}) > 1
    measured_columns = [column for column in reading_columns if not column.label.statistic]
    replicated_products = {
        label.product.casefold() for label in split_column_names(measured_columns) if label.replicate
    }

    groups: list[ColumnGroup] = []
    skipped_headers = []
    is_redundant_summary = False
    for column in reading_columns:
        name = column.label.name.casefold()
        statistic = column.label.statistic
        if statistic == "mean":
            is_redundant_summary = bool(measured_columns) and (not name or name in replicated_products)
        elif not statistic:
            is_redundant_summary = False
        quantity = _get_quantity(column, default_quantity)
        group = _find_group(groups, column, quantity, has_multiple_quantities)
        is_unused_spread = statistic == "sd" and (bool(replicated_products) or group is None)
        if statistic == "other" or is_redundant_summary or is_unused_spread:
            skipped_headers.append(column.header)
        elif group is None:
            groups.append({quantity: column})
        else:
            group[quantity] = column
    return GroupedColumns(groups=groups, skipped_headers=skipped_headers)


def label_replicates(first_columns: list[ReadingColumn]) -> list[ReplicateLabel]:
    """Return the product and replicate of each of `first_columns`.

    Columns with the same name are numbered as replicates. A curve without a name takes that of the curve before it.
    """
    names = []
    name = ""
    for column in first_columns:
        if column.label.name or isinstance(column.time, HeaderTime):
            name = column.label.name
        names.append(name)
    keys = [
        (label, column.time if isinstance(column.time, HeaderTime) else None)
        for label, column in zip(split_column_names(first_columns, names), first_columns, strict=True)
    ]
    total_counts = Counter(keys)
    occurrence_counts: Counter[tuple[ReplicateLabel, HeaderTime | None]] = Counter()
    labels = []
    for key in keys:
        label, _ = key
        occurrence_counts[key] += 1
        if total_counts[key] > 1:
            label = label._replace(replicate=f"{label.replicate} #{occurrence_counts[key]}".strip(" #"))
        labels.append(label)
    return labels


def _get_first_column(group: ColumnGroup) -> ReadingColumn:
    return next(iter(group.values()))


def _infer_default_quantity(stated_quantities: list[str], title: str) -> str:
    """Return the quantity of a column that names none, from the other columns' `stated_quantities` or the `title`."""
    stated_quantity = next((quantity for quantity in stated_quantities if quantity != "Dilution"), None)
    quantity = stated_quantity or infer_quantity_header(title) or "Release"
    if quantity == "Release" and has_percent_unit(title) and not stated_quantities:
        return "Release (%)"
    return quantity


def _get_quantity(column: ReadingColumn, default_quantity: str) -> str:
    """Return the quantity of `column`. "Release" without a unit takes the unit of `default_quantity`."""
    if column.label.statistic == "sd":
        return "SD"
    quantity = column.quantity or default_quantity
    return default_quantity if quantity.startswith("Release") and default_quantity.startswith(quantity) else quantity


def _find_group(
    groups: list[ColumnGroup], column: ReadingColumn, quantity: str, has_multiple_quantities: bool
) -> ColumnGroup | None:
    """Return the last of `groups` that has the name and time of `column` and lacks `quantity`, or None.

    A column without a name can join only the last group.
    """
    name = column.label.name.casefold()
    if not name:
        candidates = groups[-1:]
    elif column.label.statistic or has_multiple_quantities:
        candidates = groups
    else:
        return None
    for group in reversed(candidates):
        first_column = _get_first_column(group)
        has_same_name = name in ("", first_column.label.name.casefold())
        if has_same_name and first_column.time == column.time and quantity not in group:
            return group
    return None
