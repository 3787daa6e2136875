"""Parsing of a form's entries, including the tables of goals and factors."""

from elute.core.exceptions import EluteError
from elute.web.items import Entries

TableRow = dict[str, str]

GOAL_COLUMNS = ("name", "at", "from", "to", "aim")
# "low" and "high" are hidden, and hold the range of the training data.
FACTOR_COLUMNS = ("name", "from", "to", "step", "low", "high")


def get_field_values(entries: Entries, field_name: str) -> list[str]:
    """Return the distinct non-empty lines that `entries` has for `field_name`."""
    lines = (line.strip() for text in entries.get(field_name, []) for line in text.splitlines())
    return list(dict.fromkeys(filter(None, lines)))


def get_table_rows(entries: Entries, table_name: str, columns: tuple[str, ...]) -> list[TableRow]:
    """Return the rows of the table `table_name`, which has an input such as ``goal.from`` for each of `columns`."""
    cells_by_column = [entries.get(f"{table_name}.{column}", []) for column in columns]
    return [dict(zip(columns, map(str.strip, row), strict=True)) for row in zip(*cells_by_column, strict=False)]


def format_table_values(entries: Entries, field_name: str) -> list[str]:
    """Return the option values that the table of `field_name` stands for, if the field has a table."""
    if field_name == "goal":
        return [goal for row in get_table_rows(entries, "goal", GOAL_COLUMNS) for goal in _format_goals(row)]
    if field_name == "factor":
        factors = [_format_factor(row) for row in get_table_rows(entries, "factor", FACTOR_COLUMNS)]
        return [factor for factor in factors if factor]
    return []


def _format_goals(row: TableRow) -> list[str]:
    quantity = f"{row['name']}@{row['at']}" if row["at"] else row["name"]
    goals = []
    if row["from"] or row["to"]:
        goals.append("<=".join(filter(None, (row["from"], quantity, row["to"]))))
    if row["aim"]:
        goals.append(f"{row['aim']} {quantity}")
    return goals


def _format_factor(row: TableRow) -> str:
    """Return the factor in `row`, or an empty string if the row is blank or unchanged."""
    name = row["name"]
    step = f" step {row['step']}" if row["step"] else ""
    if not row["from"] and not row["to"]:
        is_typed_name = name and not row["low"]
        return name + step if step or is_typed_name else ""
    lower = row["from"] or row["low"]
    upper = row["to"] or row["high"]
    if not (name and lower and upper):
        raise EluteError("Each factor needs a name, and a number under both From and To.")
    return f"{name}={lower}" if lower == upper else f"{name}={lower}..{upper}{step}"
