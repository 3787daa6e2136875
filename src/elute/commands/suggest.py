"""The command ``elute suggest``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np

from elute.commands.options import Option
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
from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.parameters import format_parameter
from elute.core.validation import validate_seed
from elute.data.dataset import Dataset
from elute.data.header_patterns import ColumnKind, classify_header
from elute.data.query import Query
from elute.planning.classical_designs import (
    CODED_DESIGNS,
    MAX_RUN_COUNT,
    SPACE_FILLING,
    generate_design,
    resolve_design_name,
)
from elute.planning.factor_specs import parse_factors
from elute.planning.mixtures import parse_mixtures
from elute.planning.problem import PlanningProblem, RepeatedOption
from elute.planning.run_sheet import DEFAULT_ID_COLUMN, build_readings_sheet
from elute.planning.search_space import SearchSpace
from elute.planning.search_space_builder import build_search_space
from elute.planning.suggestion import Suggestion, suggest_runs
from elute.reading.builders.query import read_query
from elute.reading.io.grid import TableSource
from elute.reading.parsing.columns import ColumnParser
from elute.reading.source import read_raw_tables
from elute.runtime.parallel import ProgressCallback
from elute.runtime.paths import StrPath
from elute.serialization.model_files import ModelSource
from elute.specifications.text import normalize_expressions

DEFAULT_RUN_COUNT = 5
# Heuristic: favors the most promising runs, while keeping those of one batch apart.
DEFAULT_EXPLORATION = 0.15


@validate_keywords
def suggest(
    model: Annotated[ModelSource | None, MODEL_ARGUMENT] = None,
    *,
    goal: Goals = None,
    n: Annotated[int | None, RUN_COUNT] = None,
    candidates: TableSource | Dataset | None = None,
    explore: float = DEFAULT_EXPLORATION,
    factor: Factors = None,
    mixture: Mixtures = None,
    measured: MeasuredDescriptors = None,
    reference: ReferenceCurve = None,
    given: GivenRuns = None,
    pending: Annotated[TableSource | Dataset | None, Option(label="Runs under way")] = None,
    spectra: TableSource | None = None,
    design: Annotated[str | None, Option(choices=lambda: (SPACE_FILLING, *CODED_DESIGNS))] = None,
    target: Annotated[RepeatedOption, Option(label="Results to measure")] = None,
    times: Sequence[float] = (),
    time: Annotated[str, Option(label="Header of the times")] = "Time (h)",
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
) -> Suggestion:
    """Choose the next runs to make or, without a model, a first batch.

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
    n
        The number of runs. By default five, or as many as the design of a first batch has.
    candidates
        A table of runs to choose from, instead of the factors' ranges.

        Like `given` and `pending`, also a DataFrame or the result of `read`.
    explore
        From 0, for only the most promising runs, to 1, for the most informative.
    pending
        Runs under way, such as an earlier run sheet. They are skipped, and count as explored.
    spectra
        A table of spectra or a directory of instrument files, named in a column of the candidates.
    design
        For a first batch: the experimental design. By default, space-filling.
    target
        For a first batch: a result to leave a column for.
    times
        For a first batch: when release will be sampled, such as 1,2,4,8.
    time
        For a first batch: the header of the sampling times.
    sheet
        The sheet to read from `candidates`, `pending` or `reference`.
    given_sheet
        The sheet to read from `given`.
    time_unit
        The unit of the reference curve's times, if they have none.
    dose
        The amount that is 100%, if the reference curve holds amounts.
    seed
        The random seed of the search, and of the order of a first batch.
    progress
        Called with the number of completed fits and their total, if a model must be trained.
    out
        An .xlsx or .csv file for the run sheet.
    report
        An HTML report to write.
    figures
        A directory for the figures, as SVG and PNG.
    force
        Replace a workbook or page that Elute did not write, or that was edited since.

    Returns
    -------
    Suggestion
        The run sheet, with predictions if there is a model.

    Raises
    ------
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    validate_seed(seed)
    outputs = OutputFiles(out=out, report=report, figures=figures, force=force)
    outputs.validate(model, candidates, reference, given, pending, spectra)
    if model is None:
        _reject_model_options(
            goal=goal,
            candidates=candidates,
            reference=reference,
            given=given,
            pending=pending,
            measured=measured,
            sheet=sheet,
            given_sheet=given_sheet,
            time_unit=time_unit,
            dose=dose,
        )
        suggestion = _plan_first_batch(
            factor=factor,
            mixture=mixture,
            design=design or SPACE_FILLING,
            run_count=n,
            target=target,
            time_header=time,
            times=times,
            seed=int(seed),
        )
    else:
        if design is not None or target or len(times):
            raise EluteError("`design`, `target` and `times` are for a first batch. Leave out those, or the model.")
        if candidates is not None and (factor or mixture):
            raise EluteError("`candidates` lists the runs to choose from, so `factor` and `mixture` do not apply.")
        if not 0 <= explore <= 1:
            raise InvalidParameterError(parameter="explore", value=explore, requirement="from 0 to 1")
        run_count = DEFAULT_RUN_COUNT if n is None else n
        validate_run_count(run_count)
        files = PlanningFiles(
            reference=reference,
            given=given,
            candidates=candidates,
            pending=pending,
            spectra=spectra,
            sheet=sheet,
            given_sheet=given_sheet,
            time_unit=time_unit,
            dose=dose,
        )
        problem = build_problem(
            model, files, goal=goal, factor=factor, mixture=mixture, measured=measured, progress=progress
        )
        candidate_runs = _read_runs(candidates, files, problem)
        pending_runs = _read_runs(pending, files, problem)
        pending_dataset = None if pending_runs is None else pending_runs.dataset
        suggestion = suggest_runs(problem, candidate_runs, pending_dataset, int(run_count), explore, int(seed))
    if out is not None and not force:
        _check_run_sheet_is_unfilled(out, suggestion)
    return outputs.write(suggestion)


def _reject_model_options(**options: object) -> None:
    """Raise `EluteError` if any of `options`, which apply only with a model, is set."""
    names = [name for name, value in options.items() if value is not None]
    if names:
        raise EluteError(
            f"{format_parameter(names[0])} needs a model. For a first batch, give only the factors, and `target`."
        )


def _read_runs(source: TableSource | Dataset | None, files: PlanningFiles, problem: PlanningProblem) -> Query | None:
    if source is None:
        return None
    return read_query(source, problem.roles, sheet=files.get_sheet(source), spectra=files.spectra, needs_times=False)


def _plan_first_batch(
    *,
    factor: RepeatedOption,
    mixture: RepeatedOption,
    design: str,
    run_count: int | None,
    target: RepeatedOption,
    time_header: str,
    times: Sequence[float],
    seed: int,
) -> Suggestion:
    """Lay out the runs of `design`, with an empty column for each `target` and a row for each of `times`."""
    if run_count is not None:
        validate_run_count(run_count, MAX_RUN_COUNT)
    factors = parse_factors(factor, None)
    mixtures = parse_mixtures(mixture, factors, allow_new_components=True)
    if not mixtures and not factors:
        raise EluteError("Give a model with `goal` or, for a first batch, factors such as `factor='PVA (%)=0.5..3'`.")
    design = resolve_design_name(design)
    is_classical = design != SPACE_FILLING
    space = build_search_space(factors, mixtures, is_classical_design=is_classical)
    runs = space.build_settings_table(generate_design(space, design, run_count, np.random.default_rng(seed)))

    target_names = normalize_expressions(target, "target")
    factor_keys = {header.casefold() for header in runs.columns}
    conflicting_names = [name for name in (DEFAULT_ID_COLUMN, *target_names) if name.casefold() in factor_keys]
    if conflicting_names:
        raise EluteError(f"'{conflicting_names[0]}' cannot be a factor too. Rename one.")
    if not all(0 <= time < np.inf for time in times):
        raise InvalidParameterError(parameter="times", value=times, requirement="numbers of zero or more")

    runs.insert(0, DEFAULT_ID_COLUMN, np.arange(1, len(runs) + 1))
    setting_columns = tuple(runs.columns)
    curve_names: list[str] = []
    if len(times):
        curve_names = [name for name in target_names if classify_header(name) is ColumnKind.RELEASE] or ["Release (%)"]
    readings = build_readings_sheet(runs[DEFAULT_ID_COLUMN], time_header, np.unique(times), curve_names)
    runs = runs.assign(**{name: np.nan for name in target_names if name not in curve_names})
    notes = _get_center_level_notes(space) if is_classical and not mixtures else []
    return Suggestion(
        table=runs,
        readings=readings,
        candidates=None,
        varied_factors=setting_columns,
        design=design,
        explore=1.0,
        is_simulated=False,
        notes=tuple(notes),
    )


def _get_center_level_notes(space: SearchSpace) -> list[str]:
    """Return a note for each numeric factor of `space` whose step moves its center level."""
    notes = []
    for factor in space.factors:
        if not factor.is_continuous:
            continue
        center = factor.scale_from_unit(np.array([0.5]))
        rounded_center = factor.round_to_step(center)
        if not np.allclose(rounded_center, center):
            notes.append(
                f"With its step, the middle level of '{factor.name}' is {rounded_center[0]:g}, and not {center[0]:g}."
            )
    return notes


def _check_run_sheet_is_unfilled(path: StrPath, suggestion: Suggestion) -> None:
    """Raise `EluteError` if the CSV file at `path` has entries in a column that `suggestion` leaves empty.

    An edited workbook is recognized by its marker, which a CSV file lacks.
    """
    if Path(path).suffix.lower() != ".csv" or not Path(path).exists() or not Path(path).stat().st_size:
        return
    generated_headers = {
        header
        for table in (suggestion.table, suggestion.readings)
        for header in table.dropna(axis=1, how="all").columns
    }
    for table in read_raw_tables(path):
        if len(table.headers) <= 1:
            continue
        for header in table.headers:
            if header in generated_headers or classify_header(header) is ColumnKind.REMARK:
                continue
            if ColumnParser(table).factorize_column(header)[1]:
                raise EluteError(
                    f"{path} has entries under '{header}', which a new run sheet would erase. "
                    "Choose another name for `out`, or give `force=True` to replace it."
                )
