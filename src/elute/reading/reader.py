"""The function `elute.read`, which runs every stage of reading for a training table."""

from collections.abc import Sequence

from elute.core.exceptions import EluteError
from elute.core.parameters import format_parameter
from elute.core.validation import reject_unknown_keywords
from elute.data.dataset import Dataset
from elute.reading.builders.dataset import build_dataset, parse_spectral_steps
from elute.reading.builders.long_table import read_long_table
from elute.reading.builders.spectrum_join import join_spectra
from elute.reading.io.grid import TableSource
from elute.reading.schema.overrides import ColumnNames, MissingTokens, ReadOptions, RoleOverrides, TableOptions


@reject_unknown_keywords
def read(
    data: TableSource | Sequence[TableSource],
    *,
    target: ColumnNames = None,
    time: str | None = None,
    id: str | None = None,
    group: str | None = None,
    ignore: ColumnNames = None,
    condition: ColumnNames = None,
    measured: ColumnNames = None,
    descriptor: ColumnNames = None,
    ratio: str | None = None,
    sheet: str | None = None,
    spectra: TableSource | None = None,
    preprocess: ColumnNames = None,
    scale: str | None = None,
    missing: MissingTokens = None,
    cells: str | None = None,
    header_row: int | None = None,
    time_unit: str | None = None,
    numbered: str | None = None,
    unlabeled: str | None = None,
    blocks: str | None = None,
    header_times: Sequence[float] | None = None,
) -> Dataset:
    """Read a table and give each column a role. Roles that are not named are inferred from the headers and values.

    A column may be named in any letter case and without its unit, provided that only one header matches.

    Parameters
    ----------
    data
        A CSV or Excel file, or a DataFrame: long, with a column for each curve, or with times across the top.
        Several of them are concatenated. A `FileSource` gives one file its own options.
    target
        Columns to predict. By default release, EE and loading; without those, size, PDI and zeta potential.
    time
        The time column of release curves.
    id
        The column that names a curve or sample.
    group
        The column whose entries are held out whole in validation, such as the study.
    ignore
        Columns to leave out.
    condition
        Conditions of the test, such as the medium. The baseline uses these too.
    measured
        Descriptors that are known only once the batch is made, such as its size.
    descriptor
        Columns to keep as descriptors, whatever their headers suggest.
    ratio
        The column with the mass of drug supplied divided by that of the carrier.
    sheet
        The sheet of a workbook.
    spectra
        A table of spectra, or a directory of instrument files, whose names are in a column of `data`.
    preprocess
        The steps to apply to each spectrum, in order, such as ``["despike", "baseline", "snv"]``.
    scale
        Whether release is in ``"percent"`` or a ``"fraction"``, or ``"mixed"`` if curves that stay at or below 1.2
        are fractions among percentages. It also applies to EE and loading that stay at or below 1.2.
    missing
        Cell contents that denote a missing value, such as ``"-999"``.
    cells
        The only cells to read: a range such as ``"B3:F20"``, ``"B:F"`` or ``"3:20"``.
    header_row
        The number of the row with the headers, as a spreadsheet displays it.
    time_unit
        The unit of times that have none.
    numbered
        Whether numbered columns such as "CS 1" and "CS 2" are ``"replicates"`` or ``"products"``.
    unlabeled
        Whether a small column after a curve holds its ``"sd"`` or further ``"curves"``, if its header does not say.
    blocks
        Whether unnamed blocks of rows that repeat the same times are ``"replicates"`` or ``"products"``.
    header_times
        The sampling times of columns whose headers only count them, such as "X1", "X2" and "X3".

    Returns
    -------
    Dataset
        The table with one row for each observation (`table`), the role, quantity and unit of each column (`roles`),
        and the assumptions that were made (`notes`). `elute.train` and `elute.predict` accept it as `data`.

    Raises
    ------
    AmbiguousInputError
        If the table has several readings that give different numbers, and no option selects one.
    EluteError
        If a file cannot be read, a name matches no column or several, no column is a target, or a cell is invalid.

    Examples
    --------
    >>> dataset = elute.read("tablets.csv", target="Release", ignore="Operator")  # doctest: +SKIP
    >>> dataset.roles.to_frame()  # doctest: +SKIP
    """
    overrides = RoleOverrides.from_options(
        target=target,
        time=time,
        id=id,
        group=group,
        ignore=ignore,
        condition=condition,
        measured=measured,
        descriptor=descriptor,
        ratio=ratio,
    )
    options = TableOptions(
        sheet=sheet,
        cells=cells,
        header_row=header_row,
        time_unit=time_unit,
        scale=scale,
        missing=missing,
        numbered=numbered,
        unlabeled=unlabeled,
        blocks=blocks,
        header_times=header_times,
    )
    table = read_long_table(data, options, overrides.to_layout_hints(several_targets=True), overrides)
    table = join_spectra(table, spectra, table.get_declared_header("id") or id)
    return build_dataset(table, overrides, parse_spectral_steps(table, preprocess))


def as_dataset(data: TableSource | Sequence[TableSource] | Dataset, options: ReadOptions) -> Dataset:
    """Read `data` with `options`, or return it if it is a `Dataset`, in which case `options` must be empty."""
    if not isinstance(data, Dataset):
        return read(data, **options)
    if options:
        parameters = ", ".join(map(format_parameter, options))
        raise EluteError(f"A Dataset has its roles already. Pass {parameters} to `elute.read` instead.")
    return data
