"""The command ``elute explain``."""

from collections.abc import Sequence
from typing import Annotated, Unpack

from elute.commands.options import Option
from elute.commands.options.keywords import validate_keywords
from elute.commands.options.shared import MODEL_ARGUMENT, Force, OutputPath
from elute.commands.outputs import OutputFiles
from elute.core.exceptions import EluteError
from elute.core.validation import validate_seed
from elute.explanation.explainer import explain_model
from elute.explanation.result import Explanation
from elute.reading.builders.query import read_query
from elute.reading.io.grid import TableSource
from elute.reading.schema.overrides import TableOptions
from elute.serialization.model_files import ModelSource, resolve_model


@validate_keywords
def explain(
    model: Annotated[ModelSource, MODEL_ARGUMENT],
    data: Annotated[TableSource | None, Option(positional_name="FILE", label="Formulations to explain")] = None,
    *,
    target: Annotated[str | Sequence[str] | None, Option(label="Targets to explain", suggestions="targets")] = None,
    at: Annotated[float | None, Option(label="At time")] = None,
    row: str | int | None = None,
    spectra: TableSource | None = None,
    seed: int = 0,
    out: OutputPath = None,
    report: OutputPath = None,
    figures: OutputPath = None,
    force: Force = False,
    **reading: Unpack[TableOptions],
) -> Explanation:
    """Attribute each prediction to the table's columns, by Shapley values.

    Parameters
    ----------
    model
        A model file from `elute.train`.

        Also a model, or the result of `train`.
    data
        The formulations to explain. By default, those of training.
    target
        A target to explain. By default, all.
    at
        For curves: the time at which to explain the release. By default, the median sampling time.
    row
        The formulation for the waterfall plot, by its ID or row number. By default, the first.
    spectra
        A table of spectra or a directory of instrument files, named in a column of the table.
    seed
        The random seed of the sampling.
    out
        A .csv file for the main table, or an .xlsx file for all tables.
    report
        An HTML report to write.
    figures
        A directory for the figures, as SVG and PNG.
    force
        Replace a workbook or page that Elute did not write, or that was edited since.
    **reading
        The reading options of `data`, as for `read`.

    Returns
    -------
    Explanation
        The Shapley values and the ranking of the columns, for each target.

    Raises
    ------
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    validate_seed(seed)
    outputs = OutputFiles(out=out, report=report, figures=figures, force=force)
    outputs.validate(model, data, spectra)
    fitted_model = resolve_model(model)
    query = None
    if data is not None:
        sheet = reading.get("sheet")
        query = read_query(data, fitted_model.roles, sheet, spectra=spectra, needs_times=False, options=reading).dataset
    elif spectra is not None or any(value is not None for value in reading.values()):
        raise EluteError(
            "`spectra`, `sheet` and the other reading options belong to a table of formulations to explain. "
            "Give one after the model."
        )
    target_names = [target] if isinstance(target, str) else list(target or [])
    row_name = None if row is None else str(row)
    return outputs.write(explain_model(fitted_model, query, target_names, at, row_name, int(seed)))
