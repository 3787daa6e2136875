"""Layouts of one table. Each function returns rows of cells for a list of `Series`."""

import math
import re
import statistics
from dataclasses import dataclass, replace

from tests.support.random_files.styles import FULL_SCALES, VALUE_UNITS, Style


@dataclass(frozen=True, kw_only=True)
class Series:
    """One profile as the file shows it: rounded curves with None for a missing reading, or one mean and its SDs.

    Its test ended after the first `time_count` times.
    """

    product: str
    condition: str
    condition_key: str
    curves: list[list[float | None]]
    sds: list[float] | None
    time_count: int

    def format_label(self, factors, separator=" "):
        """Return the levels of `factors`, which are names of attributes."""
        return separator.join(getattr(self, factor) for factor in factors)


@dataclass(frozen=True, kw_only=True)
class TablePlan:
    """The choices that all tables of a file share. `factors` are those that a table itself must name."""

    style: Style
    times: list[float]
    factors: list[str]
    header_by_factor: dict[str, str]
    unit_header: str
    features: frozenset[str]

    @property
    def label_headers(self):
        return [self.header_by_factor[factor] for factor in self.factors]

    @property
    def value_header(self):
        return self.style.value_header if self.style.value_location == "header" else "Release"

    def get_labels(self, series, *, is_first_row):
        """Return the cells that name `series` in one of its rows."""
        is_shown = is_first_row or "sparse names" not in self.features
        return [getattr(series, factor) if is_shown else "" for factor in self.factors]

    def format_unit_name(self, number):
        """Return the cell that names the dosage unit `number`."""
        return number if self.style.unit_name_format == "{}" else self.style.unit_name_format.format(number)


def build_series(rng, study, style):
    """Round the profiles of `study` as `style` shows them, and remove some readings."""
    all_series = []
    has_missing_readings = not style.summary and rng.random() < 0.25
    has_shorter_tests = not style.summary and rng.random() < 0.12
    for profile in study.profiles:
        rows = [profile.percentages.mean(axis=0)] if style.summary else profile.percentages
        curves = [[style.round_value(value) for value in row] for row in rows]
        if has_missing_readings and (not all_series or rng.random() < 0.4):
            rng.choice(curves)[rng.randrange(2, len(study.times))] = None
        time_count = len(study.times)
        if has_shorter_tests and all_series and rng.random() < 0.5:
            time_count = max(time_count - rng.choice([1, 2]), 4)
        curves = [[*curve[:time_count], *[None] * (len(curve) - time_count)] for curve in curves]
        sds = [style.round_value(sd) for sd in profile.percentages.std(axis=0, ddof=1)] if style.summary else None
        all_series.append(
            Series(
                product=profile.product,
                condition=profile.condition,
                condition_key=profile.condition_key,
                curves=curves,
                sds=sds,
                time_count=time_count,
            )
        )
    return all_series


def build_long_table(plan, all_series):
    """Return a row for each reading."""
    style = plan.style
    has_units = len(all_series[0].curves) > 1
    records = []
    for series_index, series in enumerate(all_series):
        points = [(unit, index) for unit in range(len(series.curves)) for index in range(series.time_count)]
        if "sorted by time" in plan.features:
            points.sort(key=lambda point: point[1])
        for point_index, (unit, index) in enumerate(points):
            record = {"Sr. No.": len(records) + 1} if "serial numbers" in plan.features else {}
            record |= zip(plan.label_headers, plan.get_labels(series, is_first_row=not point_index), strict=True)
            if has_units:
                record[plan.unit_header] = plan.format_unit_name(unit + 1)
            if "unit weights" in plan.features and has_units:
                record["Tablet weight (mg)"] = _get_unit_weight(series_index, unit)
            record[style.time_header] = style.format_time(plan.times[index])
            if style.time_location == "unit row":
                record["Time unit"] = style.time_unit_text
            _, cells = _list_columns(plan, series)[unit]
            if "worksheet columns" in plan.features and style.value_location == "header":
                record |= _build_assay_cells(style, series.curves[unit][index])
            record[plan.value_header] = cells[index]
            if "worksheet columns" in plan.features and style.value_location == "header":
                record |= _build_kinetic_cells(plan.times[index], series.curves[unit][index])
            if style.summary == "columns":
                record[style.statistic_names[1]] = series.sds[index]
            if style.value_location == "unit row":
                record["Units"] = VALUE_UNITS[style.quantity]
            if "bookkeeping" in plan.features:
                record |= {"Analyst": "JM", "Date": "2024-03-12", "Comment": "re-injected" if len(records) == 2 else ""}
            records.append(record)
    return [list(records[0]), *(list(record.values()) for record in records)]


def build_wide_table(plan, all_series):
    """Return a row for each time, with the curves of all of `all_series` side by side."""
    style = plan.style
    upper, lower, columns = [""], [style.time_header], [[style.format_time(time) for time in plan.times]]
    for series in all_series:
        label = series.format_label(plan.factors)
        named_columns = _list_columns(plan, series)
        if "empty columns" in plan.features and len(named_columns) > 1 and len(columns) > 1:
            upper.append("")
            lower.append("")
            columns.append([""] * len(plan.times))
        for index, (name, cells) in enumerate(named_columns):
            columns.append(cells)
            if style.summary == "columns" and label and "bare SD headers" in plan.features:
                upper.append("")
                lower.append(name if index else label)
            elif len(named_columns) == 1 or not label:
                upper.append("")
                lower.append(label or name or plan.value_header)
            elif "two header rows" in plan.features:
                upper.append(label if not index or "repeated headings" in plan.features else "")
                lower.append(name)
            else:
                upper.append("")
                lower.append(f"{label}{'_' if 'underscores' in plan.features else ' '}{name}")
    if style.value_location == "header" and plan.value_header not in lower:
        if "quantity heading" in plan.features and not any(upper):
            upper[1] = style.value_header
        elif any(upper):
            upper = [text and f"{text} ({VALUE_UNITS[style.quantity]})" for text in upper]
        else:
            lower[1:] = [text and _append_value_unit(style, text) for text in lower[1:]]
    if any(upper) and "time in upper row" in plan.features:
        upper[0], lower[0] = lower[0], ""
    rows = [*([upper] if any(upper) else []), lower, *_build_unit_rows(plan, lower)]
    if "unit weights" in plan.features and len(all_series) == 1 and len(all_series[0].curves) > 1:
        weights = [_get_unit_weight(0, unit) for unit in range(len(all_series[0].curves))]
        rows.append(["Weight (mg)", *weights])
    time_count = max(series.time_count for series in all_series)
    return rows + [list(row) for row in zip(*columns, strict=True)][:time_count]


def build_annotated_wide_table(plan, all_series):
    """Return a wide table with further rows and columns that are not samples."""
    rows = build_wide_table(plan, all_series)
    time_count = max(series.time_count for series in all_series)
    header_index = next(index for index, row in enumerate(rows) if row[0] == plan.style.time_header)
    first_index = len(rows) - time_count
    extra_columns = []
    if "serial numbers" in plan.features:
        extra_columns.append((0, "S. No.", range(1, time_count + 1)))
    if "worksheet columns" in plan.features:
        extra_columns.append((len(extra_columns) + 1, "SQRT time", [round(time**0.5, 2) for time in plan.times]))
    if "bookkeeping" in plan.features:
        extra_columns.append(
            (len(rows[-1]) + len(extra_columns), "Remarks", ["", "clear solution", *[""] * time_count])
        )
    if "infinity row" in plan.features and not plan.style.summary:
        full_release = plan.style.format_value(plan.style.round_value(99.5))
        rows.append(["Infinity", *(full_release if cell != "" else "" for cell in rows[first_index][1:])])
    for column, header, cells in extra_columns:
        cells = [*[""] * first_index, *list(cells)[:time_count], ""]
        cells[header_index] = header
        rows = [
            [*row[:column], *[""] * (column - len(row)), cell, *row[column:]]
            for row, cell in zip(rows, cells, strict=False)
        ]
    return rows


def build_grouped_table(plan, all_series):
    """Return a row for each profile and time, with a column for each unit."""
    rows = []
    for series in all_series:
        table = build_wide_table(replace(plan, factors=[], features=plan.features - {"unit weights"}), [series])
        header_rows, data_rows = table[: -series.time_count], table[-series.time_count :]
        if not rows:
            for row in header_rows:
                labels = plan.label_headers if row[0] == plan.style.time_header else [""] * len(plan.factors)
                rows.append([*labels, *row])
        elif "empty rows" in plan.features:
            rows.append([])
        rows += [[*plan.get_labels(series, is_first_row=not index), *row] for index, row in enumerate(data_rows)]
    return rows


def build_transposed_table(plan, all_series):
    """Return a row for each unit or statistic, with a column for each time."""
    style = plan.style
    has_row_names = len(_list_columns(plan, all_series[0])) > 1
    label_headers = [*plan.label_headers, *([plan.unit_header] if has_row_names or not plan.factors else [])]
    times = [style.format_time(time) for time in plan.times]
    if style.time_location not in ("header", "unit row"):
        rows = [[*label_headers, *times]]
    elif style.time_location == "unit row":
        rows = [[*label_headers, *times], [*[""] * len(label_headers), *[style.time_unit_text] * len(times)]]
    elif len(label_headers) == 1 and "two header rows" not in plan.features:
        rows = [[style.time_header, *times]]
    elif "time in upper row" in plan.features:
        rows = [[*label_headers, style.time_header], [*[""] * len(label_headers), *times]]
    else:
        rows = [[*[""] * len(label_headers), style.time_header], [*label_headers, *times]]
    for series_index, series in enumerate(all_series):
        if series_index and has_row_names and "empty rows" in plan.features:
            rows.append([])
        for index, (name, cells) in enumerate(_list_columns(plan, series)):
            labels = plan.get_labels(series, is_first_row=not index)
            rows.append([*labels, *([name or 1] if len(labels) < len(label_headers) else []), *cells])
    return rows


def _list_columns(plan, series):
    """Return a (name, cells) pair for each unit and statistic of `series`. A single curve has no name."""
    style = plan.style
    if style.summary == "columns":
        return list(zip(style.statistic_names, [series.curves[0], series.sds], strict=False))
    if style.summary:
        return [("", list(map(style.format_mean_and_sd, series.curves[0], series.sds)))]
    padding = [""] * (len(plan.times) - series.time_count)
    cells = [[*map(style.format_value, curve[: series.time_count]), *padding] for curve in series.curves]
    if "flagged reading" in plan.features and isinstance(cells[0][-1], float):
        cells[0][-1] = f"{style.format_number(cells[0][-1])}*"
    if len(cells) == 1:
        return [("", cells[0])]
    columns = [(plan.format_unit_name(number), curve) for number, curve in enumerate(cells, 1)]
    if "statistics" in plan.features and len(cells) > 2:
        points = [[value for value in point if value is not None] for point in zip(*series.curves, strict=True)]
        for index, name in enumerate(style.statistic_names):
            columns.append((name, [_compute_statistic(style, index, name, point) for point in points]))
    return columns


def _compute_statistic(style, index, name, values):
    """Return the cell of the statistic `name`, the entry `index` of `style.statistic_names`, for `values`."""
    if not values:
        return ""
    mean, sd = statistics.fmean(values), statistics.stdev(values)
    if "%" in name:
        return round(100 * sd / mean, 1) if mean else "#DIV/0!"
    value = {"Min": min(values), "Max": max(values)}.get(name, sd if index else mean)
    return style.format_value(round(value, style.decimal_count + 1))


def _append_value_unit(style, header):
    # "%RSD" has its unit, whereas the sign in "HPMC 10% #1" belongs to the name.
    return header if re.search(r"(?<!\d)%", str(header)) else f"{header} ({VALUE_UNITS[style.quantity]})"


def _build_unit_rows(plan, headers):
    """Return the row of units below `headers`, in a list; or an empty list."""
    style = plan.style
    unit_format = "({})" if "bracketed units" in plan.features else "{}"
    time_cell = unit_format.format(style.time_unit_text) if style.time_location == "unit row" else ""
    value_cell = unit_format.format(VALUE_UNITS[style.quantity]) if style.value_location == "unit row" else ""
    return [[time_cell, *(value_cell if header else "" for header in headers[1:])]] if time_cell or value_cell else []


def _build_assay_cells(style, value):
    """Return, by header, the steps from which a worksheet calculates the reading `value`."""
    fraction = (value or 0) / FULL_SCALES[style.quantity]
    return {"Absorbance": round(0.8 * fraction, 3), "Dilution factor": 5, "Conc (µg/mL)": round(88.9 * fraction, 2)}


def _build_kinetic_cells(time, value):
    """Return, by header, the transformations of `time` and `value` that a worksheet has for kinetic plots."""
    return {"√t": round(time**0.5, 3), "log % released": round(math.log10(value), 3) if value else "#NUM!"}


def _get_unit_weight(series_index, unit):
    return round(248.3 + (7 * unit + 3 * series_index) % 13 * 0.4, 1)
