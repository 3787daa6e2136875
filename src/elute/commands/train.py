"""The command ``elute train``."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Unpack

from elute.commands.options import Option
from elute.commands.options.keywords import validate_keywords
from elute.commands.options.shared import (
    DATA_ARGUMENT,
    Force,
    Level,
    OutputPath,
    PowerColumn,
    Pulse,
    PulseStart,
    Scheduler,
    SearchCount,
)
from elute.commands.outputs import TrainingOutputFiles
from elute.commands.pulsed import get_pulsed_role_overrides, read_pulsed_runs
from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.core.validation import validate_level, validate_seed
from elute.data.dataset import Dataset
from elute.estimators.registry import ESTIMATORS
from elute.model_selection.search import OPTIMIZERS
from elute.models.config import ModelConfig
from elute.models.ensemble.weighting_methods import WEIGHTING_METHODS
from elute.models.model_choice import DEFAULT_MODEL, ModelArgument, is_pulsed_model
from elute.models.pulsed.trainer import train_pulsed
from elute.models.training.result import Training
from elute.models.training.trainer import fit_and_validate
from elute.reading.builders.long_table import read_trace_tables
from elute.reading.builders.traces import MIN_DENSE_POINT_COUNT, is_pulsed_table
from elute.reading.io.grid import TableSource
from elute.reading.layout.raw_table import RawTable
from elute.reading.reader import as_dataset
from elute.reading.schema.overrides import ReadOptions
from elute.reading.source import open_all_cached, read_named_tables
from elute.runtime.checkpoints import TaskRunner
from elute.runtime.parallel import ProgressCallback

LabeledTables = list[tuple[str, RawTable]]

# Heuristic: a run with a third of the readings that identify pulsed release is ambiguous, and gets a note.
MIN_READINGS_FOR_PULSE_NOTE = MIN_DENSE_POINT_COUNT // 3
POSSIBLY_PULSED_NOTE = (
    "The power was taken as an ordinary setting. If it came in pulses, give `pulse` and `pulse_start`."
)

_MODEL_OPTION = Option(
    label="Estimator", is_repeatable=False, choices=lambda: (DEFAULT_MODEL, *ESTIMATORS), allows_other_values=True
)


@validate_keywords
def train(
    data: Annotated[TableSource | Sequence[TableSource] | Dataset, DATA_ARGUMENT],
    *,
    out: OutputPath = None,
    report: OutputPath = None,
    figures: OutputPath = None,
    scores: OutputPath = None,
    force: Force = False,
    model: Annotated[ModelArgument, _MODEL_OPTION] = DEFAULT_MODEL,
    ensemble: Annotated[str | None, Option(choices=lambda: WEIGHTING_METHODS)] = None,
    tune: Annotated[str | None, Option(choices=lambda: OPTIMIZERS)] = None,
    iterations: SearchCount = None,
    population: SearchCount = None,
    bands: SearchCount = None,
    affinity: float | None = None,
    scheduler: Scheduler = None,
    power: PowerColumn = None,
    pulse: Pulse = None,
    pulse_start: PulseStart = None,
    level: Level = 0.9,
    seed: int = 0,
    progress: ProgressCallback | None = None,
    **roles: Unpack[ReadOptions],
) -> Training:
    """Fit a model, and measure its accuracy on held-out groups.

    Parameters
    ----------
    data
        A CSV or Excel table of formulations and their results.

        Also a DataFrame, a list of files or DataFrames, or the result of `read`.
    out
        The model file to write, such as model.elute.
    report
        An HTML report to write.
    figures
        A directory for the figures, as SVG and PNG.
    scores
        A .csv or .xlsx file for the table of scores.
    force
        Replace a workbook or page that Elute did not write, or that was edited since.
    model
        ``auto`` for the default ensemble, one estimator, or several, as in ``xgboost+adaboost``.

        Also an instance of a scikit-learn regressor or pipeline, or a list of such instances and names. It receives
        encoded, standardized features and targets. It is cloned for each fit, seeded from `seed` where its
        ``random_state`` is None, and given ``sample_weight`` if it accepts that. Such a model cannot be saved or tuned.
    ensemble
        How to weight several estimators.
    tune
        The search that tunes each estimator inside every fold.
    iterations
        The number of iterations of each search. By default, 10.
    population
        The population size of each search. By default, 10.
    bands
        The number of spectral bands to select by their F-statistic. By default, 20.
    affinity
        For the ``physics`` estimator: a known binding constant, in L/mol, to shrink the fitted one towards.
    scheduler
        The address of a Dask scheduler to tune on.
    power
        The column with the power of the ultrasound, light or heat.
    pulse
        The times on and off, in the time column's unit, such as ``20/20``, or ``20/20x3`` for three pulses.
    pulse_start
        When the first pulse began, in the time column's unit.
    level
        The interval level whose coverage is reported. Predictions can use any other.
    seed
        The random seed of the folds and the estimators.
    progress
        Called with the number of completed fits and their total.
    **roles
        Column roles, the sheet and the spectra, as for `read`.

    Returns
    -------
    Training
        The fitted model, with its scores on held-out groups.

    Raises
    ------
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    has_pulse_options = any(value is not None for value in (power, pulse, pulse_start))
    is_pulsed = is_pulsed_model(model) or has_pulse_options
    estimators = DEFAULT_MODEL if is_pulsed_model(model) else model
    config = ModelConfig.from_options(estimators, ensemble, tune, iterations, population, bands, affinity)
    if out is not None:
        config.validate_savable()
    if scheduler is not None and tune is None and not config.has_physics:
        raise EluteError("`scheduler` sends tuning to a cluster. Choose a search with `tune`, or leave it out.")
    validate_level(level)
    validate_seed(seed)
    outputs = TrainingOutputFiles(out=out, report=report, figures=figures, scores=scores, force=force)
    outputs.validate(data, roles.get("spectra"))

    training_data: Dataset | LabeledTables
    if config == ModelConfig() and not isinstance(data, Dataset):
        training_data = _read_dataset_or_pulsed_tables(data, roles, is_pulsed)
    elif is_pulsed:
        raise EluteError(
            "Pulsed release has a model of its own, which reads files or DataFrames. Leave out `model` and `tune`."
        )
    else:
        training_data = as_dataset(data, roles)

    if not isinstance(training_data, Dataset):
        runs = read_pulsed_runs(training_data, roles, power=power, pulse=pulse, pulse_start=pulse_start)
        return outputs.write(train_pulsed(runs, level, int(seed), progress))
    if bands is not None and training_data.spectra is None:
        raise EluteError(f"`bands` is for spectra, and {training_data.source} has none. Add them with `spectra`.")
    return outputs.write(fit_and_validate(training_data, config, level, int(seed), TaskRunner(scheduler, progress)))


def _read_dataset_or_pulsed_tables(
    data: TableSource | Sequence[TableSource], roles: ReadOptions, is_pulsed: bool
) -> Dataset | LabeledTables:
    """Return the raw tables of `data` if `is_pulsed` or they look like pulsed release, and otherwise a dataset."""
    sources = open_all_cached(data, roles)
    labeled_tables = read_named_tables(sources, roles.get("sheet"))
    overrides = get_pulsed_role_overrides(roles)
    pulsed_mask = [is_pulsed_table(table, overrides) for _, table in labeled_tables]
    if any(pulsed_mask) or is_pulsed:
        labeled_tables = read_trace_tables(sources, roles)
        return _select_pulsed_tables(labeled_tables, pulsed_mask) if any(pulsed_mask) else labeled_tables
    dataset = as_dataset(sources, roles)
    _, first_table = labeled_tables[0]
    if is_pulsed_table(first_table, overrides, MIN_READINGS_FOR_PULSE_NOTE):
        return replace(dataset, notes=(*dataset.notes, POSSIBLY_PULSED_NOTE))
    return dataset


def _select_pulsed_tables(labeled_tables: LabeledTables, pulsed_mask: list[bool]) -> LabeledTables:
    """Keep the tables that `pulsed_mask` selects. Raise `EluteError` if a whole file has none of them."""
    pulsed_tables = []
    skipped_labels = []
    for (label, table), is_pulsed in zip(labeled_tables, pulsed_mask, strict=True):
        if is_pulsed:
            pulsed_tables.append((label, table))
        else:
            skipped_labels.append(label)
    first_label, first_table = pulsed_tables[0]
    pulsed_filenames = {table.name for _, table in pulsed_tables}
    other_filenames = [table.name for _, table in labeled_tables if table.name not in pulsed_filenames]
    if other_filenames:
        raise EluteError(
            f"{first_table.name} holds pulsed release, and {other_filenames[0]} does not. Train on one kind at a time."
        )
    if skipped_labels:
        note = f"Skipped {format_names(skipped_labels)}, without pulsed release at a stated power."
        pulsed_tables[0] = (first_label, first_table.with_notes(note))
    return pulsed_tables
