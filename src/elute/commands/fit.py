"""The command ``elute fit``."""

from collections.abc import Sequence
from typing import Annotated, Unpack

from elute.commands.options import Option
from elute.commands.options.keywords import validate_keywords
from elute.commands.options.shared import DATA_ARGUMENT, Dose, Force, OutputPath
from elute.commands.outputs import OutputFiles
from elute.core.exceptions import EluteError
from elute.kinetics.diffusion import add_diffusion_coefficients, parse_half_sizes
from elute.kinetics.fitting import fit_laws
from elute.kinetics.mechanism import EXPONENTS_BY_SHAPE, parse_shape
from elute.kinetics.registry import DEFAULT_LAWS, parse_laws
from elute.kinetics.result import Kinetics
from elute.kinetics.weighting import WEIGHTING_EXPONENTS, parse_weighting
from elute.reading.builders.profiles import CurveData, CurveOptions, describe_repeated_time, read_profiles
from elute.runtime.parallel import ProgressCallback

_LAW_OPTION = Option(
    label="Laws",
    choices=lambda: [law.name for law in DEFAULT_LAWS],
    allows_other_values=True,
    consumes_multiple_values=True,
)


@validate_keywords
def fit(
    data: Annotated[CurveData, DATA_ARGUMENT],
    *,
    law: Annotated[str | Sequence[str] | None, _LAW_OPTION] = None,
    mean: Annotated[bool, Option(label="Fit the means")] = False,
    weights: Annotated[str, Option(choices=lambda: WEIGHTING_EXPONENTS)] = "none",
    shape: Annotated[str | None, Option(choices=lambda: EXPONENTS_BY_SHAPE)] = None,
    size: float | str | None = None,
    dose: Dose = None,
    out: OutputPath = None,
    report: OutputPath = None,
    figures: OutputPath = None,
    force: Force = False,
    progress: ProgressCallback | None = None,
    **reading: Unpack[CurveOptions],
) -> Kinetics:
    """Fit kinetic laws to every curve, and rank them.

    Parameters
    ----------
    data
        CSV or Excel files of cumulative release.

        Also a DataFrame, a list of files or DataFrames, or the result of `read` or `release`.
    law
        The laws to fit. By default, all. A law is a family with any of the switches +lag, +burst, +fmax and +to60.
    mean
        Fit the mean of each product's units instead of each unit.
    weights
        The weights of the squared residuals.
    shape
        The shape of the dosage form, for naming the mechanism.
    size
        The diameter or thickness, such as ``50um``, or a column of them. Crank's laws then give D.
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
    progress
        Called with the number of completed batches of fits and their total.
    **reading
        `target`, `time`, `id`, `condition`, `ignore`, `sheet`, `scale` and `missing` as for `read`; `time_unit`; the
        `product` and `replicate` columns; and the curves to `exclude`.

    Returns
    -------
    Kinetics
        The parameters, goodness of fit and rank of each law on each curve.

    Raises
    ------
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    laws = parse_laws(law)
    weights = parse_weighting(weights)
    shape = parse_shape(shape)
    if size is not None and not any(selected_law.family.name.startswith("crank") for selected_law in laws):
        raise EluteError("`size` is used only by Crank's laws. Add one, such as `law='crank-sphere'`.")
    outputs = OutputFiles(out=out, report=report, figures=figures, force=force)
    outputs.validate(data)

    profiles = read_profiles(data, reading, dose)
    notes = list(profiles.notes)
    duplicate_time_message = describe_repeated_time(profiles)
    if duplicate_time_message:
        notes.append(f"{duplicate_time_message} Both were used.")
    if mean:
        profiles = profiles.mean_profiles
    radii = None if size is None else parse_half_sizes(profiles, size)
    fits = fit_laws(profiles, laws, weights, progress)
    if radii is not None:
        fits = add_diffusion_coefficients(fits, profiles, radii)
    return outputs.write(
        Kinetics(
            table=fits,
            profiles=profiles,
            laws=tuple(laws),
            weights=weights,
            shape=shape,
            is_fitted_to_means=mean,
            notes=tuple(notes),
        )
    )
