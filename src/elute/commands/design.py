"""The command ``elute design``."""

from typing import Annotated

from elute.commands.options.keywords import validate_keywords
from elute.commands.options.reading import TimeUnit
from elute.commands.options.shared import MODEL_ARGUMENT, Dose, Force, GivenSheet, OutputPath
from elute.commands.outputs import OutputFiles
from elute.commands.planning import (
    RUN_COUNT,
    Factors,
    GivenRuns,
    Goals,
    MeasuredDescriptors,
    Mixtures,
    PlanningFiles,
    ReferenceCurve,
    build_problem,
    validate_run_count,
)
from elute.core.validation import validate_seed
from elute.planning.design_space import Design
from elute.runtime.parallel import ProgressCallback
from elute.serialization.model_files import ModelSource


@validate_keywords
def design(
    model: Annotated[ModelSource, MODEL_ARGUMENT],
    *,
    goal: Goals = None,
    factor: Factors = None,
    mixture: Mixtures = None,
    measured: MeasuredDescriptors = None,
    reference: ReferenceCurve = None,
    given: GivenRuns = None,
    extrapolate: bool = False,
    n: Annotated[int, RUN_COUNT] = 5,
    sheet: str | None = None,
    given_sheet: GivenSheet = None,
    time_unit: TimeUnit = None,
    dose: Dose = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
    out: OutputPath = None,
    report: OutputPath = None,
    figures: OutputPath = None,
    force: Force = False,
) -> Design:
    """Find the settings that are most likely to meet every goal, and the ranges around them.

    Parameters
    ----------
    model
        A model file from `elute.train`.

        Also a model, or the result of `train`.
    goal
        A goal such as ``"EE>=80"``, ``"80<=Size<=150"``, ``"maximise EE"``, ``"20<=Release@2h<=40"`` or ``"f2>=50"``.
    factor
        A range or levels, such as ``"PVA=0.5..3"``, ``"PVA=0.5..3 step 0.25"``, ``"Lipid=DPPC,DSPC"`` or
        ``"Temp=25"``. By default, as in the training data.
    mixture
        Components with a fixed total, such as ``"Oil+Surfactant+Water=100"``.
    measured
        A descriptor known only once the batch is made: it may be a goal, but not a setting.
    reference
        The release curve for an f2 goal.
    given
        Runs made since training, such as a filled-in run sheet.
    extrapolate
        Include settings that are outside the model's domain.
    n
        How many of the best formulations to list.
    sheet
        The sheet to read from `reference`.
    given_sheet
        The sheet to read from `given`.
    time_unit
        The unit of the reference curve's times, if they have none.
    dose
        The amount that is 100%, if the reference curve holds amounts.
    seed
        The random seed of the search.
    progress
        Called with the number of completed fits and their total, if a model must be trained.
    out
        A .csv file for the main table, or an .xlsx file for all tables.
    report
        An HTML report to write.
    figures
        A directory for the figures, as SVG and PNG.
    force
        Replace a workbook or page that Elute did not write, or that was edited since.

    Returns
    -------
    Design
        The best settings, their probability of meeting the goals, and the ranges around them.

    Raises
    ------
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    validate_seed(seed)
    validate_run_count(n)
    outputs = OutputFiles(out=out, report=report, figures=figures, force=force)
    outputs.validate(model, reference, given)
    files = PlanningFiles(
        reference=reference, given=given, sheet=sheet, given_sheet=given_sheet, time_unit=time_unit, dose=dose
    )
    problem = build_problem(
        model, files, goal=goal, factor=factor, mixture=mixture, measured=measured, progress=progress
    )
    return outputs.write(Design.from_problem(problem, int(n), extrapolate, int(seed)))
