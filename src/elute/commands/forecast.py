"""The command ``elute forecast``."""

from collections.abc import Sequence
from typing import Annotated, Unpack

import numpy as np

from elute.commands.options import Option
from elute.commands.options.keywords import validate_keywords
from elute.commands.options.shared import DATA_ARGUMENT, Dose, Force, Level, OutputPath
from elute.commands.outputs import OutputFiles
from elute.core.exceptions import InvalidParameterError
from elute.core.typing import FloatArray
from elute.core.validation import validate_level, validate_seed
from elute.forecasting.product_kinds import PRODUCT_KINDS, parse_kind
from elute.forecasting.profile_forecasts import forecast_profiles
from elute.forecasting.result import Forecast
from elute.reading.builders.profiles import CurveData, CurveOptions, read_profiles
from elute.reading.io.limits import check_table_size


@validate_keywords
def forecast(
    data: Annotated[CurveData, DATA_ARGUMENT],
    *,
    times: Annotated[Sequence[float], Option(label="Times to forecast", allows_leading_hyphen=True)] = (),
    kind: Annotated[str | None, Option(label="Kind of product", choices=lambda: PRODUCT_KINDS)] = None,
    level: Level = 0.9,
    seed: int = 0,
    dose: Dose = None,
    out: OutputPath = None,
    report: OutputPath = None,
    figures: OutputPath = None,
    force: Force = False,
    **reading: Unpack[CurveOptions],
) -> Forecast:
    """Forecast the rest of each release curve from its early readings, without a trained model.

    Parameters
    ----------
    data
        CSV or Excel files of cumulative release so far.

        Also a DataFrame, a list of files or DataFrames, or the result of `read` or `release`.
    times
        The times to forecast, in the table's unit, such as 14,28,56. By default, those of the blank rows at the end of
        the table, or else up to eight times that of the last reading.
    kind
        The kind of product, whose typical shapes and duration then inform the forecast.
    level
        The fraction of later readings that the intervals should contain.
    seed
        The random seed of the simulated prior.
    dose
        The amount that is 100%, if the table holds amounts.
    out
        A .csv file for the forecasts, or an .xlsx file for all tables.
    report
        An HTML report to write.
    figures
        A directory for the figures, as SVG and PNG.
    force
        Replace a workbook or page that Elute did not write, or that was edited since.
    **reading
        `target`, `time`, `id`, `condition`, `ignore`, `sheet`, `scale` and `missing` as for `read`; `time_unit`; the
        `product` and `replicate` columns; and the curves to `exclude`.

    Returns
    -------
    Forecast
        Release at each time, the times to 50% and 80%, and the next sampling time of each curve.

    Raises
    ------
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    forecast_times = _parse_times(times)
    kind = parse_kind(kind)
    validate_level(level)
    validate_seed(seed)
    outputs = OutputFiles(out=out, report=report, figures=figures, force=force)
    outputs.validate(data)

    profiles = read_profiles(data, reading, dose)
    row_count = (int(profiles.curves.profile_index.max()) + 1) * len(forecast_times)
    # The time, the forecast and its two limits follow the labels.
    check_table_size("The forecast at all of `times`", row_count, len(profiles.curves.labels) + 4)
    return outputs.write(forecast_profiles(profiles, forecast_times, level=level, kind=kind, seed=int(seed)))


def _parse_times(times: Sequence[float]) -> FloatArray:
    """Return the distinct `times` in ascending order, or raise `InvalidParameterError`."""
    time_array = np.ravel(times)
    if time_array.dtype.kind not in "iuf" or not (np.isfinite(time_array) & (time_array >= 0)).all():
        raise InvalidParameterError(
            parameter="times", value=times, requirement="numbers of zero or more, in the time unit of the table"
        )
    return np.unique(time_array.astype(float))
