"""The command ``elute compare``."""

from collections.abc import Sequence
from numbers import Real
from typing import Annotated, Literal, Unpack

import numpy as np

from elute.commands.options import Option
from elute.commands.options.conversion import ALL_TIMES
from elute.commands.options.keywords import validate_keywords
from elute.commands.options.shared import DATA_ARGUMENT, Dose, Force, OutputPath
from elute.commands.outputs import OutputFiles
from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.validation import validate_seed
from elute.reading.builders.profiles import CurveData, CurveOptions, describe_repeated_time, read_profiles
from elute.similarity.bootstrap import UnitResampler, validate_resample_count
from elute.similarity.comparison import compare_pair
from elute.similarity.guidelines import GUIDELINES, parse_guideline_name
from elute.similarity.pairing import pair_profiles
from elute.similarity.result import Similarity

INTERVAL_METHODS = ("percentile", "bca")


@validate_keywords
def compare(
    data: Annotated[CurveData, DATA_ARGUMENT],
    *more: CurveData,
    reference: Annotated[str | None, Option(label="Reference product", suggestions="products")] = None,
    rules: Annotated[
        str, Option(label="Rulebook", choices=lambda: GUIDELINES, format_choice=lambda name: GUIDELINES[name].title)
    ] = "ema",
    times: Annotated[Sequence[float] | Literal["all"] | None, Option(accepts_all=True)] = None,
    interval: Annotated[str, Option(choices=lambda: INTERVAL_METHODS)] = "percentile",
    resamples: int = 10_000,
    seed: int = 0,
    dose: Dose = None,
    out: OutputPath = None,
    report: OutputPath = None,
    figures: OutputPath = None,
    force: Force = False,
    **reading: Unpack[CurveOptions],
) -> Similarity:
    """Say whether each product's dissolution is similar to the reference's, in each medium.

    Parameters
    ----------
    data, *more
        CSV or Excel files of cumulative release.

        Also DataFrames, or the result of `read` or `release`.
    reference
        The name of the reference: an entry, column, sheet or file. One called Ref or Initial is found without it.
    rules
        The rulebook that decides. The verdicts of the others are shown too.
    times
        Use these times, such as 15,30,45, or ``all``, instead of the rulebook's points.
    interval
        The bootstrap interval that decides. Both are reported.
    resamples
        The number of bootstrap resamples.
    seed
        The random seed of the bootstrap.
    dose
        The amount that is 100%, if the table holds amounts.
    out
        A .csv file for the main table, or an .xlsx file for all tables.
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
    Similarity
        f1, f2 and the verdicts for each pair of test and reference profiles.

    Raises
    ------
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    rules = parse_guideline_name(rules)
    selected_times = _normalize_times(times)
    interval_method = interval.casefold()
    if interval_method not in INTERVAL_METHODS:
        raise InvalidParameterError(parameter="interval", value=interval, requirement="'percentile' or 'bca'")
    validate_resample_count(resamples)
    validate_seed(seed)
    sources = [data, *more] if more else data
    if reference is not None and not isinstance(reference, str | Real):
        raise EluteError(
            f"`reference` is the name of a product in the data, not a {type(reference).__name__}. Add the reference "
            "curve to the table as a column or rows, and give its name."
        )
    outputs = OutputFiles(out=out, report=report, figures=figures, force=force)
    outputs.validate(sources)

    profiles = read_profiles(sources, reading, dose)
    duplicate_time_message = describe_repeated_time(profiles)
    if duplicate_time_message:
        raise EluteError(f"{duplicate_time_message} Correct the time, or give each unit its own name.")
    reference_name = None if reference is None else str(reference)
    pairs, conditions, notes = pair_profiles(profiles, reference_name, reading.get("product"))
    if profiles.time_unit is None:
        notes.append(
            "The times have no unit. They were taken as minutes where hours give the same verdict; "
            "`time_unit` settles it."
        )
    draws = UnitResampler(int(resamples), int(seed))
    comparisons = tuple(
        compare_pair(pair, rules, draws, interval_method, profiles.time_unit, selected_times) for pair in pairs
    )
    result = Similarity(
        comparisons=comparisons,
        profiles=profiles,
        reference_conditions=frozenset(conditions),
        rules=rules,
        interval=interval_method,
        resamples=resamples,
        seed=seed,
        has_explicit_times=selected_times is not None,
        notes=(*profiles.notes, *notes),
    )
    return outputs.write(result)


def _normalize_times(times: Sequence[float] | str | None) -> list[float] | None:
    """Return `times` as floats: an empty list for all times, and None for the rulebook's points."""
    if times is None:
        return None
    if isinstance(times, str) and times.casefold() == ALL_TIMES:
        return []
    values = np.atleast_1d(times)
    is_numeric = values.dtype.kind in "iuf"
    if not is_numeric or not (np.isfinite(values) & (values >= 0)).all() or not values.any():
        requirement = "'all', or times after zero such as 15,30,45"
        raise InvalidParameterError(parameter="times", value=times, requirement=requirement)
    return values.astype(float).tolist()
