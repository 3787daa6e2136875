"""Arrangement of tables on sheets, among the titles, settings, notes and calculations of a laboratory's file."""

import random
import statistics
from dataclasses import dataclass, replace
from itertools import zip_longest

from tests.support.random_files.studies import simulate_study
from tests.support.random_files.styles import Style, draw_style
from tests.support.random_files.tables import (
    Series,
    TablePlan,
    build_annotated_wide_table,
    build_grouped_table,
    build_long_table,
    build_series,
    build_transposed_table,
    build_wide_table,
)

BUILDER_BY_LAYOUT = {
    "long": build_long_table,
    "wide": build_wide_table,
    "annotated wide": build_annotated_wide_table,
    "grouped": build_grouped_table,
    "transposed": build_transposed_table,
}
PROBABILITY_BY_FEATURE = {
    "two header rows": 0.6,
    "repeated headings": 0.2,
    "time in upper row": 0.5,
    "quantity heading": 0.5,
    "underscores": 0.3,
    "bracketed units": 0.5,
    "sparse names": 0.3,
    "sorted by time": 0.25,
    "serial numbers": 0.12,
    "unit weights": 0.12,
    "bookkeeping": 0.15,
    "statistics": 0.45,
    "empty rows": 0.5,
    "empty columns": 0.2,
    "bare SD headers": 0.3,
    "worksheet columns": 0.2,
    "infinity row": 0.25,
    "flagged reading": 0.05,
    "summary of means": 0.15,
    "title": 0.35,
    "settings above": 0.2,
    "settings beside": 0.06,
    "notes": 0.2,
    "calculations": 0.1,
    "standards": 0.08,
    "margin": 0.15,
    "other sheet": 0.25,
}
TITLES = [
    "Dissolution study",
    "In vitro release of metformin HCl tablets",
    "Table 3. Comparative dissolution profiles",
    "Project 4711 - Paracetamol 500 mg",
    "USP II, 50 rpm, 900 mL, 37 °C",
]
SETTINGS = [
    ["Analyst:", "J. Meier"],
    ["Date", "2024-03-12"],
    ["Apparatus", "USP II (paddle)"],
    ["Speed (rpm)", 50],
    ["Volume", 900, "mL"],
    ["Temperature (°C):", 37.0],
    ["Label claim (mg)", 80],
    ["Wavelength", 243, "nm"],
    ["Run time (min)", 60],
]
NOTES = [
    [["n = 6, sink conditions"]],
    [["Note: samples were filtered (0.45 µm)"]],
    [["Analyst: JM"], ["Checked by: RK"]],
    [["Reviewed by", "R. Kumar", "Date", "2024-03-14"]],
    [["Specification: NLT 80% (Q) in 30 min"]],
    [["NS = no sample"]],
]
CALCULATIONS = [
    [["f2", 56.3]],
    [["f1", 8.2], ["f2", 56.3]],
    [["Similarity factor", 61.8], ["Conclusion", "similar"]],
    [["Model", "k", "R2"], ["Zero order", 1.52, 0.871], ["First order", 0.043, 0.992], ["Higuchi", 11.9, 0.964]],
    [["", "Slope", 0.0213], ["", "Intercept", 0.004]],
]
STANDARDS = [["Conc (µg/mL)", "Absorbance"], [2, 0.108], [4, 0.221], [6, 0.329], [8, 0.443], [10, 0.548]]
OTHER_SHEETS = {
    "Notes": [["Samples were analysed by HPLC."], ["See notebook 12, page 34."]],
    "Method": SETTINGS,
    "Calibration": STANDARDS,
    "Sheet20": [],
}


@dataclass(frozen=True, kw_only=True)
class RenderedStudy:
    """The cells of a file, and the data that they show. `named_factors` are those whose levels the file states."""

    rows_by_sheet: dict[str, list[list]]
    style: Style
    times: list[float]
    all_series: list[Series]
    named_factors: list[str]
    description: str


def render_study(seed):
    """Simulate a study, and lay it out in the way that `seed` determines."""
    rng = random.Random(seed)
    arrangement = rng.choices(
        ["single", "captions above", "captions below", "sections", "side by side", "sheets", "no captions", "gaps"],
        [46, 14, 3, 4, 9, 18, 3, 3],
    )[0]
    is_unnamed = arrangement in ("no captions", "gaps")
    study = simulate_study(rng, has_distinct_products=is_unnamed)
    style = draw_style(rng, study)
    if arrangement == "sheets":
        style = replace(style, is_workbook=True)
    layout = rng.choices(list(BUILDER_BY_LAYOUT), [22, 30, 16, 10, 22])[0]
    if arrangement in ("side by side", "gaps", "sections"):
        layout = "wide" if arrangement != "sections" or layout != "transposed" else layout
    if layout == "transposed" and style.value_location in ("header", "unit row"):
        style = replace(style, value_location="title")
    features = frozenset(name for name, probability in PROBABILITY_BY_FEATURE.items() if rng.random() < probability)
    all_series = build_series(rng, study, style)

    outer_factors = []
    if arrangement != "single" and study.factors:
        outer_factors = rng.choice([study.factors, study.factors[:1], study.factors[-1:]])
    if arrangement == "sections":
        outer_factors = study.factors
    plan = TablePlan(
        style=style,
        times=study.times,
        factors=[factor for factor in study.factors if factor not in outer_factors],
        header_by_factor={
            "product": rng.choice(["Formulation", "Product", "Batch", "Sample", "Lot", "Batch No.", "Sample name"]),
            "condition": study.condition_header,
        },
        unit_header=rng.choice(["Vessel", "Unit", "Tablet", "Replicate", "Vessel No.", "Tablet #"]),
        features=features,
    )
    separator = rng.choice([" ", " - ", ", "])
    if arrangement == "sheets":
        # The name of a sheet has at most 31 characters.
        all_series = [replace(item, condition=item.condition.removeprefix("Phosphate buffer ")) for item in all_series]
        separator = " "
    series_by_label = {}
    for series in all_series:
        series_by_label.setdefault(series.format_label(outer_factors, separator), []).append(series)
    table_by_label = {label: BUILDER_BY_LAYOUT[layout](plan, group) for label, group in series_by_label.items()}
    if arrangement == "gaps" and not outer_factors and len(all_series[0].curves) > 1:
        # Each run of one product is a block.
        runs = [replace(all_series[0], curves=[curve]) for curve in all_series[0].curves]
        table_by_label = {str(number): build_wide_table(plan, [run]) for number, run in enumerate(runs)}

    if arrangement == "sheets" and rng.random() < 0.3:
        rows_by_sheet = {
            f"Sheet{number}": [*_build_key_value_caption(plan, outer_factors, series_by_label[label][0]), [], *table]
            for number, (label, table) in enumerate(table_by_label.items(), 1)
        }
    elif arrangement == "sheets":
        rows_by_sheet = {label or "Data": table for label, table in table_by_label.items()}
    elif arrangement == "captions above" and rng.random() < 0.25:
        rows_by_sheet = {"Report": []}
        for label, table in table_by_label.items():
            rows_by_sheet["Report"] += [
                *_build_key_value_caption(plan, outer_factors, series_by_label[label][0]),
                *table,
                [],
            ]
    else:
        rows_by_sheet = {
            rng.choice(["Sheet1", "Data", "Dissolution"]): _join_tables(rng, plan, arrangement, table_by_label)
        }
    has_summary = "summary of means" in features and not is_unnamed and study.factors and len(all_series[0].curves) > 2
    summary = _build_summary(plan, study.factors, all_series) if has_summary else []
    if summary and len(rows_by_sheet) == 1 and arrangement != "captions below":
        rows_by_sheet = {name: [*rows, [], ["Mean profiles"], *summary] for name, rows in rows_by_sheet.items()}
    elif summary and style.is_workbook:
        rows_by_sheet[rng.choice(["Summary", "Results", "Graph"])] = summary
    surroundings_seed = rng.random()
    rows_by_sheet = {
        name: _add_surroundings(random.Random(surroundings_seed), plan, rows) for name, rows in rows_by_sheet.items()
    }
    if style.is_workbook and "other sheet" in features:
        other_sheet = dict([rng.choice(list(OTHER_SHEETS.items()))])
        rows_by_sheet = rng.choice([other_sheet | rows_by_sheet, rows_by_sheet | other_sheet])
    return RenderedStudy(
        rows_by_sheet=rows_by_sheet,
        style=style,
        times=study.times,
        all_series=all_series,
        named_factors=[] if is_unnamed else study.factors,
        description=f"{layout}, {arrangement}",
    )


def _build_key_value_caption(plan, factors, series):
    """Return the lines with which an instrument's report names `factors` of `series`, among constant settings."""
    lines = [[f"{plan.header_by_factor[factor]}:", getattr(series, factor)] for factor in factors]
    return [["Method:", "DISS-014"], *lines, ["Operator:", "JM"]]


def _build_summary(plan, factors, all_series):
    """Return a table of the mean curves of `all_series`, as it is prepared for a chart."""
    mean_series = []
    for series in all_series:
        points = [[value for value in point if value is not None] for point in zip(*series.curves, strict=True)]
        means = [round(statistics.fmean(point), plan.style.decimal_count + 1) if point else None for point in points]
        mean_series.append(replace(series, curves=[means]))
    return build_wide_table(replace(plan, factors=factors, features=frozenset()), mean_series)


def _join_tables(rng, plan, arrangement, table_by_label):
    """Return the tables of `table_by_label` on one sheet, in the given `arrangement`."""
    tables = list(table_by_label.values())
    if len(tables) == 1:
        return tables[0]
    caption_format = rng.choice(["{}", "{}", "{}", "Sample: {}", "Dissolution of {}", "{} (n = 6)", None])
    captions = [[caption_format.format(label)] if caption_format else ["Sample", label] for label in table_by_label]
    if arrangement == "side by side":
        gap_width = rng.choice([0, 1, 1, 2])
        rows = [captions[0], *tables[0]]
        for caption, table in zip(captions[1:], tables[1:], strict=True):
            rows = _join_horizontally(rows, [caption, *table], gap_width)
        return rows
    gap = [[]] * rng.choice([1, 1, 2] if arrangement != "captions above" else [0, 1, 1, 2])
    # The header is the part that all tables share.
    header_row_count = next(index for index, rows in enumerate(zip(*tables, strict=True)) if _is_data(plan, rows))
    rows = tables[0][:header_row_count] if arrangement in ("sections", "gaps") else []
    for caption, table in zip(captions, tables, strict=True):
        rows += {
            "captions above": [caption, *table],
            "captions below": [*table, caption],
            "no captions": table,
            "sections": [caption[-1:], *table[header_row_count:]],
            "gaps": table[header_row_count:],
        }[arrangement]
        rows += gap
    return rows[: len(rows) - len(gap)]


def _is_data(plan, rows):
    """Return whether `rows`, one from the same position in each table, are below the header."""
    first_cells = (plan.style.format_time(plan.times[0]), "Weight (mg)")
    return rows[0][0] in first_cells or any(row != rows[0] for row in rows)


def _join_horizontally(left_rows, right_rows, gap_width):
    width = max(map(len, left_rows)) + gap_width
    return [
        [*left, *[""] * (width - len(left)), *right] for left, right in zip_longest(left_rows, right_rows, fillvalue=[])
    ]


def _add_surroundings(rng, plan, rows):
    """Return `rows` among the other content that `plan` selects, including any units that no header states."""
    style, features = plan.style, plan.features
    standards_position = rng.choice(["beside", "below", "above"]) if "standards" in features else ""
    if "settings beside" in features:
        rows = _join_horizontally(rows, rng.sample(SETTINGS, rng.randint(2, 5)), 1)
    elif standards_position == "beside":
        rows = _join_horizontally(rows, STANDARDS, rng.choice([1, 2]))

    above = [[rng.choice(TITLES)]] if "title" in features else []
    if "settings above" in features:
        above += [*rng.sample(SETTINGS, rng.randint(2, 6)), *rng.choice([[], [[]], [[]]])]
    if standards_position == "above":
        above += [["Calibration"], *STANDARDS, []]
    if style.time_location == "title":
        above.append([f"Time in {style.time_unit_text}"])
    if style.value_location == "title":
        above.append([style.value_header])
    if above and above[-1] and rng.random() < 0.5:
        above.append([])

    below = [[style.value_footnote]] if style.value_location == "footnote" else []
    below += [[style.time_footnote]] if style.time_location == "footnote" else []
    below += rng.choice(NOTES) if "notes" in features else []
    if below and rng.random() < 0.7:
        below.insert(0, [])
    below += [[], *rng.choice(CALCULATIONS)] if "calculations" in features else []
    below += [[], ["Calibration"], *STANDARDS] if standards_position == "below" else []
    rows = [*above, *rows, *below]
    if "margin" in features:
        rows = [[]] * rng.randint(0, 2) + [["", *row] for row in rows]
    return rows
