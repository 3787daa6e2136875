"""The command ``elute release``."""

import math
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Unpack

from elute.assay.calibration_curve import CalibrationCurve, fit_calibration_curve
from elute.assay.concentration import DEFAULT_READING_HEADER, ConcentrationConverter
from elute.assay.cumulative_release import compute_cumulative_release
from elute.assay.encapsulation import BatchSettings, compute_encapsulation
from elute.assay.interval_amounts import accumulate_amounts
from elute.assay.result import Release
from elute.assay.vessel import VesselSettings
from elute.commands.options import Option
from elute.commands.options.keywords import validate_keywords
from elute.commands.options.shared import DATA_ARGUMENT, Force, OutputPath
from elute.commands.outputs import OutputFiles
from elute.core.exceptions import EluteError
from elute.core.parameters import format_parameter
from elute.data.header_patterns import AssayRole, ColumnKind, classify_header
from elute.reading.builders.assay import (
    AssaySetting,
    find_amount_column,
    find_assay_column,
    find_signal_column,
    read_adjacent_standards,
    read_standards,
)
from elute.reading.builders.assay_labels import validate_unlabeled_columns
from elute.reading.builders.profiles import CurveOptions, arrange_curves, find_time_column, open_curve_table
from elute.reading.io.grid import TableSource
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.source import open_all_cached


@validate_keywords
def release(
    data: Annotated[TableSource, DATA_ARGUMENT],
    *,
    volume: Annotated[AssaySetting, Option(label="Volume of medium")] = None,
    dose: AssaySetting = None,
    withdrawn: Annotated[AssaySetting, Option(label="Sample withdrawn", aliases=("--sample-volume",))] = None,
    replaced: AssaySetting = None,
    calibration: TableSource | None = None,
    slope: float | None = None,
    intercept: float | None = None,
    unit: str | None = None,
    blank: Annotated[AssaySetting, Option(allows_leading_hyphen=True)] = None,
    dilution: AssaySetting = None,
    solubility: AssaySetting = None,
    total: Annotated[AssaySetting, Option(label="Total drug", suggestions="columns")] = None,
    free: Annotated[AssaySetting, Option(label="Free drug", suggestions="columns")] = None,
    entrapped: Annotated[AssaySetting, Option(label="Entrapped drug", suggestions="columns")] = None,
    carrier: Annotated[AssaySetting, Option(suggestions="columns")] = None,
    particles: Annotated[AssaySetting, Option(suggestions="columns")] = None,
    out: OutputPath = None,
    report: OutputPath = None,
    figures: OutputPath = None,
    force: Force = False,
    **reading: Unpack[CurveOptions],
) -> Release:
    """Turn readings into cumulative release, or total and free drug into EE and LC.

    A volume is in mL and a mass in mg, unless it has a unit, as in ``200uL``. Each may also be the name of a column.
    A column with a standard header is used without being named.

    Parameters
    ----------
    data
        Absorbances, concentrations or amounts over time; or a row for each batch with its total and free drug.
    volume
        The volume of medium at the start.
    dose
        The mass of drug in the vessel, which is 100%.
    withdrawn
        The volume of each sample: a volume, 0, or ``all`` if the whole medium is exchanged.
    replaced
        The fresh medium added after each sample. By default, as much as was withdrawn.
    calibration
        A table of concentrations and readings. One in the same file as the samples is found without it.
    slope
        The slope of the line reading = slope × concentration + intercept, instead of `calibration`.
    intercept
        The intercept of that line. By default, 0.
    unit
        The unit of the concentrations, if no header gives it. By default, µg/mL.
    blank
        A number, column or curve to subtract from the readings.
    dilution
        The factor by which samples were diluted.
    solubility
        The solubility in the medium, in mg/mL or with its unit, for the sink check.
    total
        For EE: the drug added.
    free
        For EE: the drug not entrapped.
    entrapped
        For EE by the direct method: the drug measured in the particles, instead of `free`.
    carrier
        For LC: the mass of polymer or lipid.
    particles
        For LC: the mass of the loaded particles, instead of `carrier`.
    out
        A .csv file for the main table, or an .xlsx file for all tables.
    report
        An HTML report to write.
    figures
        A directory for the figures, as SVG and PNG.
    force
        Replace a workbook or page that Elute did not write, or that was edited since.
    **reading
        `target`, `time`, `id`, `condition`, `ignore` and `sheet` as for `read`; `time_unit`; the `product` and
        `replicate` columns; and the curves to `exclude`.

    Returns
    -------
    Release
        The cumulative release of each sample, or the encapsulation efficiency and loading of each batch.

    Raises
    ------
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    if reading.get("scale") is not None:
        raise EluteError("`scale` is for cumulative release, and not for the readings of an assay. Leave it out.")
    outputs = OutputFiles(out=out, report=report, figures=figures, force=force)
    outputs.validate(data, calibration)
    all_columns, overrides, reading = open_curve_table(open_all_cached(data, prefers_readings=True), reading)
    table = all_columns.table.select_columns(
        [header for header in all_columns.table.headers if header not in overrides.ignore]
    )
    columns = ColumnParser(table)

    has_times = bool(overrides.time) or any(classify_header(header) is ColumnKind.TIME for header in table.headers)
    has_drug_option = free is not None or entrapped is not None
    is_encapsulation = not has_times or has_drug_option or find_assay_column(table, AssayRole.FREE) is not None
    if is_encapsulation:
        exclude = reading.get("exclude")
        _reject_options(table, "EE", withdrawn=withdrawn, replaced=replaced, solubility=solubility, exclude=exclude)
    else:
        _reject_options(table, "release over time", total=total, carrier=carrier, particles=particles)
    if free is not None and entrapped is not None:
        raise EluteError("Give either `free` or `entrapped`.")
    if carrier is not None and particles is not None:
        raise EluteError("Give either `carrier` or `particles`.")

    calibration_line: CalibrationCurve | None
    if slope is not None or intercept is not None:
        calibration_line = _build_calibration(calibration, slope, intercept)
    else:
        calibration_line = _read_calibration(columns, data, calibration)
    method = ConcentrationConverter(calibration=calibration_line, unit=unit, blank=blank, dilution=dilution)
    if is_encapsulation:
        masses = BatchSettings(
            total=dose if total is None else total,
            free=free,
            entrapped=entrapped,
            carrier=carrier,
            particles=particles,
            volume=volume,
        )
        return outputs.write(compute_encapsulation(columns, method, masses))

    time_header = find_time_column(columns, overrides)
    vessel = VesselSettings(volume=volume, withdrawn=withdrawn, replaced=replaced, dose=dose, solubility=solubility)
    amount_header = None if method.has_settings else find_amount_column(columns, overrides)
    if amount_header is not None:
        _reject_options(table, "amounts", replaced=replaced, solubility=solubility)
        samples, row_indices = arrange_curves(columns, overrides, reading, time_header, amount_header)
        return outputs.write(accumulate_amounts(columns, samples, row_indices, vessel))
    value_header = find_signal_column(columns, overrides, time_header, calibration_line is not None)
    if value_header in table.generated_headers and classify_header(value_header) is ColumnKind.RELEASE:
        # Reshaping labels the values of a wide table as release by default, but these are raw readings.
        neutral_header = table.get_unique_header(DEFAULT_READING_HEADER)
        columns = ColumnParser(table.rename_columns({value_header: neutral_header}))
        value_header = neutral_header
    dilution_header = find_assay_column(table, AssayRole.DILUTION, dilution)
    if dilution_header is not None:
        # Factors such as "10x" are text, which would otherwise be taken for the names of curves.
        overrides = replace(overrides, ignore=[*overrides.ignore, dilution_header])
    samples, row_indices = arrange_curves(columns, overrides, reading, time_header, value_header)
    has_dilution = dilution is not None or dilution_header is not None
    setting_headers = [table.find_header(str(name)) for name in (volume, dose, withdrawn, replaced, blank) if name]
    overrides = replace(
        overrides, ignore=[*overrides.ignore, *filter(None, setting_headers), time_header, value_header]
    )
    validate_unlabeled_columns(columns, overrides, samples, row_indices, has_dilution=has_dilution)
    return outputs.write(compute_cumulative_release(columns, samples, row_indices, method, vessel))


def _reject_options(table: RawTable, quantity: str, **options: object) -> None:
    """Raise `EluteError` if any of `options`, which do not apply to `quantity`, is set."""
    references = [format_parameter(name) for name, value in options.items() if value is not None]
    if references:
        raise EluteError(f"{table.name} gives {quantity}, so leave out {', '.join(references)}.")


def _build_calibration(source: TableSource | None, slope: float | None, intercept: float | None) -> CalibrationCurve:
    """Return the line with `slope` and `intercept`, which exclude a table of standards in `source`."""
    if source is not None:
        raise EluteError("Give either `calibration`, or `slope` and `intercept`.")
    if slope is None or not 0 < slope < math.inf or not math.isfinite(intercept or 0):
        raise EluteError("`slope` must be a number above zero, and `intercept` a number.")
    return CalibrationCurve(slope=slope, intercept=intercept or 0.0)


def _read_calibration(columns: ColumnParser, data: TableSource, source: TableSource | None) -> CalibrationCurve | None:
    """Fit the line to the standards in `source`, or else to those elsewhere in `data`, if there are any."""
    if source is not None:
        standards = read_standards(source, must_exist=True)
    elif find_assay_column(columns.table, AssayRole.CONCENTRATION):
        return None
    else:
        # The sheet and time unit of a `FileSource` describe the samples, so the whole workbook is searched.
        inputs = data if isinstance(data, list | tuple) else [data]
        paths = list(dict.fromkeys(Path(item) for item in inputs if isinstance(item, str | PathLike)))
        standards = read_adjacent_standards(columns.table)
        if standards is None and paths and not columns.table.separator:
            standards = read_standards(paths, must_exist=False)
    if standards is None:
        return None
    concentrations, readings, unit, location = standards
    if source is None:
        columns.add_note(f"Took the calibration from {location}.")
    return fit_calibration_curve(concentrations, readings, unit, location)
