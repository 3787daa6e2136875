"""The command ``elute demo``."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from elute.commands.options.keywords import validate_keywords
from elute.commands.options.shared import Force
from elute.commands.predict import predict
from elute.commands.replacement import validate_replaceable
from elute.commands.train import train
from elute.core.exceptions import EluteError
from elute.datasets.examples import EXAMPLE_GENERATORS
from elute.models.training.result import Training
from elute.report.renderers.workbook import render_table
from elute.runtime.atomic_io import write_files_atomically
from elute.runtime.parallel import ProgressCallback
from elute.runtime.paths import StrPath, validate_output_paths

MODEL_FILENAME = "model.elute"
REPORT_FILENAME = "report.html"
FORECAST_FILENAME = "forecast.csv"
FORECAST_REPORT_FILENAME = "forecast.html"


@validate_keywords
def demo(out: StrPath = "elute-demo", *, force: Force = False, progress: ProgressCallback | None = None) -> Training:
    """Simulate microsphere studies, train on them, and forecast a new study from its first week.

    Parameters
    ----------
    out
        The directory for the model, the forecast, their reports, and simulated tables to try every command on.
    force
        Replace simulated tables and pages that were edited.
    progress
        Called with the number of completed fits and their total.

    Returns
    -------
    Training
        The model of the simulated studies, with its held-out scores.

    Raises
    ------
    EluteError
        If `out` is not writable, or holds a simulated table or a page that was edited.
    """
    output_directory = Path(out)
    tables = {
        filename: render_table(table, filename)
        for simulate_tables in EXAMPLE_GENERATORS.values()
        for filename, table in simulate_tables().items()
    }
    _validate_outputs(output_directory, tables, force)
    # The files are staged, so that a failure in a later step leaves `output_directory` unchanged.
    try:
        with TemporaryDirectory(prefix="elute-demo-") as staging_name:
            training = _run_demo(Path(staging_name), tables, progress)
            contents = {output_directory / path.name: path.read_bytes() for path in Path(staging_name).iterdir()}
    except OSError as error:
        raise EluteError(f"Cannot write the demo's temporary files: {error.strerror}.") from error
    _validate_outputs(output_directory, tables, force)
    write_files_atomically(contents)
    return training


def _validate_outputs(output_directory: Path, tables: Mapping[str, bytes], force: bool) -> None:
    """Raise `EluteError` if a file of the demo is not writable or, unless `force`, is the user's own."""
    for filename in (*tables, MODEL_FILENAME, REPORT_FILENAME, FORECAST_FILENAME, FORECAST_REPORT_FILENAME):
        path = output_directory / filename
        validate_output_paths({"out": path})
        if force:
            continue
        validate_replaceable("out", path)
        # People use the demo's tables as templates for their data.
        if filename in tables and path.exists() and path.read_bytes() != tables[filename]:
            raise EluteError(
                f"{path} was changed, and the demo would overwrite it. Choose another directory with `out`, or give "
                "`force=True` to replace it."
            )


def _run_demo(directory: Path, tables: Mapping[str, bytes], progress: ProgressCallback | None) -> Training:
    """Write `tables` to `directory`, followed by the model and the forecast of the first three."""
    contents = {directory / filename: content for filename, content in tables.items()}
    write_files_atomically(contents)
    studies_path, new_study_path, first_week_path, *_ = contents
    training = train(
        studies_path, out=directory / MODEL_FILENAME, report=directory / REPORT_FILENAME, progress=progress
    )
    assert isinstance(training, Training)
    predict(
        training,
        new_study_path,
        given=first_week_path,
        out=directory / FORECAST_FILENAME,
        report=directory / FORECAST_REPORT_FILENAME,
    )
    return training
