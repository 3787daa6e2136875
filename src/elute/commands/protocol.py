"""The command ``elute protocol``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Unpack

from elute.commands.options import Option
from elute.commands.options.keywords import validate_keywords
from elute.commands.options.shared import (
    DATA_ARGUMENT,
    Force,
    OutputPath,
    PowerColumn,
    Pulse,
    PulseStart,
    Scheduler,
    SearchCount,
)
from elute.commands.outputs import OutputFiles
from elute.commands.pulsed import read_pulsed_runs
from elute.core.exceptions import EluteError
from elute.core.messages import suggest_choice
from elute.core.parameters import format_parameter
from elute.core.validation import validate_seed
from elute.data.dataset import Dataset
from elute.model_selection.search import parse_budget
from elute.models.config import validate_band_count
from elute.protocols.coating.estimators import BOUNDS
from elute.protocols.coating.result import SPLIT_TITLES as COATING_SPLITS
from elute.protocols.coating.result import CoatingStudy
from elute.protocols.nanocarrier.result import SPLIT_TITLES as NANOCARRIER_SPLITS
from elute.protocols.nanocarrier.result import NanocarrierStudy
from elute.protocols.ultrasound.result import SPLIT_TITLES as ULTRASOUND_SPLITS
from elute.protocols.ultrasound.result import UltrasoundStudy
from elute.reading.builders.long_table import read_trace_tables
from elute.reading.io.grid import TableSource
from elute.reading.reader import as_dataset
from elute.reading.schema.overrides import ReadOptions
from elute.runtime.checkpoints import TaskRunner
from elute.runtime.parallel import ProgressCallback


@dataclass(frozen=True, kw_only=True)
class ProtocolSpec:
    """The title of each validation split of a study, and the keywords that only this study accepts."""

    splits: Mapping[str, str]
    exclusive_options: tuple[str, ...] = ()


PROTOCOLS = {
    "coating": ProtocolSpec(splits=COATING_SPLITS, exclusive_options=("iterations", "population", "bands", "bounds")),
    "nanocarrier": ProtocolSpec(splits=NANOCARRIER_SPLITS),
    "ultrasound": ProtocolSpec(splits=ULTRASOUND_SPLITS, exclusive_options=("power", "pulse", "pulse_start")),
}


def _list_splits() -> list[str]:
    return list(dict.fromkeys(split for spec in PROTOCOLS.values() for split in spec.splits))


@validate_keywords
def protocol(
    name: Annotated[str, Option(positional_name="NAME", choices=lambda: PROTOCOLS, is_in_app=False)],
    data: Annotated[TableSource | Sequence[TableSource] | Dataset, DATA_ARGUMENT],
    *,
    split: Annotated[str | Sequence[str] | None, Option(label="What to hold out", choices=_list_splits)] = None,
    iterations: SearchCount = None,
    population: SearchCount = None,
    bands: SearchCount = None,
    bounds: Annotated[str | None, Option(choices=lambda: BOUNDS)] = None,
    power: PowerColumn = None,
    pulse: Pulse = None,
    pulse_start: PulseStart = None,
    scheduler: Scheduler = None,
    seed: int = 0,
    out: OutputPath = None,
    report: OutputPath = None,
    figures: OutputPath = None,
    force: Force = False,
    progress: ProgressCallback | None = None,
    **roles: Unpack[ReadOptions],
) -> CoatingStudy | NanocarrierStudy | UltrasoundStudy:
    """Run a published study's models on a table of its kind, beside tests on held-out groups.

    Parameters
    ----------
    name
        The study.
    data
        A CSV or Excel table of that study's kind.

        Also a DataFrame, or the result of `read`.
    split
        A validation split of the study. By default, all of its splits.
    iterations
        The number of iterations of each search. By default, 10.
    population
        The population size of each search. By default, 10.
    bands
        The number of spectral bands to select by their F-statistic. By default, 20.
    bounds
        The hyperparameter ranges: ``everyday`` (the default), or the much wider ones of the ``study``.
    power
        The column with the power of the ultrasound, light or heat.
    pulse
        The times on and off, in the time column's unit, such as ``20/20``, or ``20/20x3`` for three pulses.
    pulse_start
        When the first pulse began, in the time column's unit.
    scheduler
        The address of a Dask scheduler to search on.
    seed
        The random seed of the folds, the searches and the estimators.
    out
        A .csv file for the main table, or an .xlsx file for all tables.
    report
        An HTML report to write.
    figures
        A directory for the figures, as SVG and PNG.
    force
        Replace a workbook or page that Elute did not write, or that was edited since.
    progress
        Called with the number of completed fits and their total.
    **roles
        Column roles, the sheet and the spectra, as for `read`.

    Returns
    -------
    CoatingStudy, NanocarrierStudy or UltrasoundStudy
        The study's tables, with the scores of each model on each split.

    Raises
    ------
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    name = name.casefold()
    if name not in PROTOCOLS:
        raise EluteError(f"There is no protocol '{name}'. {suggest_choice(name, PROTOCOLS)}")
    _reject_options_of_other_studies(
        name,
        iterations=iterations,
        population=population,
        bands=bands,
        bounds=bounds,
        power=power,
        pulse=pulse,
        pulse_start=pulse_start,
    )
    validate_seed(seed)
    budget = parse_budget(iterations, population, "puma")
    band_count = validate_band_count(bands)
    outputs = OutputFiles(out=out, report=report, figures=figures, force=force)
    outputs.validate(data, roles.get("spectra"))

    # The studies load scikit-learn, which the help and the app's forms do not need.
    from elute.protocols.coating.study import run_coating_study
    from elute.protocols.nanocarrier.study import run_nanocarrier_study
    from elute.protocols.ultrasound.study import run_ultrasound_study

    split_names = [split] if isinstance(split, str) else list(split or [])
    runner = TaskRunner(scheduler, progress)
    if name == "ultrasound":
        if isinstance(data, Dataset):
            raise EluteError("The ultrasound study reads files or DataFrames, and no Dataset.")
        labeled_tables = read_trace_tables(data, roles)
        runs = read_pulsed_runs(labeled_tables, roles, power=power, pulse=pulse, pulse_start=pulse_start)
        return outputs.write(run_ultrasound_study(runs, split_names=split_names, seed=int(seed), runner=runner))
    dataset = as_dataset(data, roles)
    if name == "nanocarrier":
        return outputs.write(run_nanocarrier_study(dataset, split_names=split_names, seed=int(seed), runner=runner))
    study = run_coating_study(
        dataset,
        split_names=split_names,
        budget=budget,
        band_count=band_count,
        bounds=bounds or "everyday",
        seed=int(seed),
        runner=runner,
    )
    return outputs.write(study)


def _reject_options_of_other_studies(study_name: str, **options: object) -> None:
    accepted_names = PROTOCOLS[study_name].exclusive_options
    rejected_names = [name for name, value in options.items() if value is not None and name not in accepted_names]
    if rejected_names:
        raise EluteError(f"The {study_name} study takes no {format_parameter(rejected_names[0])}. Leave it out.")
