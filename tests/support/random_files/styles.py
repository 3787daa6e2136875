"""The spellings of one file: how it writes times, readings and units, and where it states their units."""

import datetime
from dataclasses import dataclass
from typing import NamedTuple

SECONDS_PER_UNIT = {"s": 1, "min": 60, "h": 3600, "days": 86400}
TIME_UNIT_SPELLINGS = {
    "min": ["min", "min", "mins", "minutes", "Min", "min."],
    "h": ["h", "h", "hr", "hrs", "hours", "Hours"],
    "days": ["days", "d", "day", "Days"],
}
TIME_HEADER_FORMATS = [
    "Time ({})",
    "Time ({})",
    "Time({})",
    "Time [{}]",
    "time_{}",
    "Time, {}",
    "Time in {}",
    "t ({})",
    "Time / {}",
    "Sampling time ({})",
    "Time point ({})",
    "TIME ({})",
    "Zeit ({})",
    "Temps ({})",
]
VALUE_HEADERS = {
    "percent": [
        "Release (%)",
        "% Dissolved",
        "% drug released",
        "Cumulative % drug release",
        "%CDR",
        "Dissolved [%]",
        "pct_released",
        "Dissolution (% LC)",
        "% of label claim",
        "Cumulative release, %",
        "Q (%)",
    ],
    "fraction": ["Fraction released", "Mt/M∞", "Release (fraction)", "Fraction dissolved"],
    "amount": ["Amount released (mg)", "mg dissolved", "Cumulative release (mg)", "Dissolved [mg]"],
}
VALUE_FOOTNOTES = {
    "percent": ["Values are % dissolved", "Results in % of label claim", "* All values in %", "Unit: %"],
    "fraction": ["Values are fraction released", "Data given as Mt/M∞"],
    "amount": ["Values are mg dissolved", "All results in mg", "Note: values are expressed in mg", "Unit: mg"],
}
TIME_FOOTNOTE_FORMATS = ["Time in {}", "Times are in {}", "Note: sampling times in {}", "* time unit: {}"]
VALUE_UNITS = {"percent": "%", "fraction": "fraction", "amount": "mg"}
FULL_SCALES = {"percent": 100, "fraction": 1, "amount": 80}
UNIT_NAME_FORMATS = [
    "V{}",
    "Vessel {}",
    "Tablet {}",
    "Unit {}",
    "Rep {}",
    "Tab-{}",
    "#{}",
    "{}",
    "n{}",
    "Trial {}",
    "R{}",
    "Run {}",
    "Sample {}",
    "Jar {}",
]
MISSING_MARKERS = ["", "", "", "NA", "n/a", "-", "#N/A", "lost", "NS", "n.t.", "---", "*", -999, 9999, -1]


class FormattedCell(NamedTuple):
    """A cell of a workbook with a number format."""

    value: object
    number_format: str


@dataclass(frozen=True, kw_only=True)
class Style:
    """The spellings of one file. A location is where the file states a unit, such as "header" or "footnote"."""

    is_workbook: bool
    decimal_mark: str
    time_unit: str
    time_unit_text: str
    time_location: str
    time_header: str
    quantity: str
    value_location: str
    value_header: str
    value_footnote: str
    time_footnote: str
    decimal_count: int
    unit_name_format: str
    missing_marker: object
    summary: str
    statistic_names: list[str]

    def format_number(self, value):
        """Return `value` as text with the file's decimal mark."""
        return f"{value:.10g}".replace(".", self.decimal_mark)

    def format_time(self, time):
        """Return the cell for `time`, which is in `time_unit`."""
        seconds = round(time * SECONDS_PER_UNIT[self.time_unit])
        match self.time_location:
            case "cells" if self.time_unit == "days":
                return f"Day {time}"
            case "cells":
                return f"{self.format_number(time)} {self.time_unit_text}"
            case "mixed cells":
                return f"{seconds // 60} min" if seconds < 3600 else f"{self.format_number(seconds / 3600)} h"
            case "clock" if self.is_workbook:
                return FormattedCell(datetime.timedelta(seconds=seconds), "[h]:mm:ss")
            case "clock":
                return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:00"
        return time

    def round_value(self, percentage):
        """Return the number that the file shows for `percentage`."""
        return round(float(percentage) * FULL_SCALES[self.quantity] / 100, self.decimal_count)

    def format_value(self, value):
        """Return the cell for the rounded reading `value`; None is a missing reading."""
        if value is None:
            return self.missing_marker
        if self.value_location != "cells":
            return value
        return FormattedCell(value / 100, "0.00%") if self.is_workbook else f"{self.format_number(value)}%"

    def format_mean_and_sd(self, mean, sd):
        """Return one cell with both `mean` and `sd`."""
        return self.summary.format(self.format_number(mean), self.format_number(sd))


def draw_style(rng, study):
    """Draw the spellings for `study` with the generator `rng`."""
    is_workbook = rng.random() < 0.45
    is_low = max(profile.percentages.max() for profile in study.profiles) < 2
    quantity = "percent" if is_low else rng.choices(list(VALUE_HEADERS), [82, 10, 8])[0]
    # Only percentages of ordinary size are understood without a unit.
    value_weights = {"header": 50, "title": 20, "footnote": 8, "unit row": 8}
    if quantity == "percent":
        value_weights |= {"cells": 6, "none": 0 if is_low else 20}
    time_weights = {"header": 64, "cells": 10, "unit row": 7, "title": 4, "footnote": 4, "none": 3}
    if study.time_unit != "days":
        time_weights |= {"mixed cells": 4, "clock": 4}
    time_location = _draw_key(rng, time_weights)
    value_location = _draw_key(rng, value_weights)
    time_unit_text = rng.choice(TIME_UNIT_SPELLINGS[study.time_unit])
    time_header = rng.choice(["Time", "Time", "Time point", "Sampling time"])
    if time_location == "header":
        time_header = rng.choice(TIME_HEADER_FORMATS).format(time_unit_text)
    elif time_location == "clock":
        time_header = rng.choice(["Time (hh:mm:ss)", "Elapsed time", "Time"])
    summary = ""
    if study.unit_count > 2 and value_location != "cells" and rng.random() < 0.2:
        summary = rng.choice(["{} ± {}", "{}±{}", "{} ({})", "{} +/- {}", "columns", "columns", "columns"])
    mean_name = rng.choice(["Mean", "Average", "Avg", "mean"])
    sd_name = rng.choice(["SD", "SD", "Std Dev", "S.D.", "STDEV"])
    other_names = rng.choice([[], [], ["%RSD"], ["CV (%)"], ["Min", "Max"], ["% RSD", "Min", "Max"]])
    return Style(
        is_workbook=is_workbook,
        decimal_mark="," if rng.random() < 0.25 else ".",
        time_unit=study.time_unit,
        time_unit_text=time_unit_text,
        time_location=time_location,
        time_header=time_header,
        quantity=quantity,
        value_location=value_location,
        value_header=rng.choice(VALUE_HEADERS[quantity]),
        value_footnote=rng.choice(VALUE_FOOTNOTES[quantity]),
        time_footnote=rng.choice(TIME_FOOTNOTE_FORMATS).format(time_unit_text),
        decimal_count=3 if quantity == "fraction" else 2 if is_low else rng.choice([0, 1, 1, 1, 2]),
        unit_name_format=rng.choice(UNIT_NAME_FORMATS),
        missing_marker=rng.choice(MISSING_MARKERS),
        summary=summary,
        statistic_names=[mean_name, sd_name, *other_names],
    )


def _draw_key(rng, weight_by_key):
    return rng.choices(list(weight_by_key), list(weight_by_key.values()))[0]
