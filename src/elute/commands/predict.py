"""The command ``elute predict``."""

from collections.abc import Sequence
from typing import Annotated, Unpack

from elute.commands.model_queries import read_model_inputs
from elute.commands.options import Option
from elute.commands.options.keywords import validate_keywords
from elute.commands.options.shared import MODEL_ARGUMENT, Force, GivenSheet, Level, OutputPath, Pulse, PulseStart
from elute.commands.outputs import OutputFiles
from elute.core.validation import validate_level
from elute.data.dataset import Dataset
from elute.models.prediction import Prediction, build_prediction
from elute.reading.io.grid import TableSource
from elute.reading.schema.overrides import TableOptions
from elute.serialization.model_files import ModelSource, resolve_model


@validate_keywords
def predict(
    model: Annotated[ModelSource, MODEL_ARGUMENT],
    data: Annotated[TableSource | Dataset, Option(positional_name="FILE", label="Formulations to predict")],
    *,
    given: Annotated[TableSource | Dataset | None, Option(label="Measurements so far")] = None,
    level: Level = 0.9,
    whole_curve: bool = False,
    times: Annotated[Sequence[float], Option(allows_leading_hyphen=True)] = (),
    spectra: TableSource | None = None,
    pulse: Pulse = None,
    pulse_start: PulseStart = None,
    given_sheet: GivenSheet = None,
    out: OutputPath = None,
    report: OutputPath = None,
    figures: OutputPath = None,
    force: Force = False,
    **reading: Unpack[TableOptions],
) -> Prediction:
    """Predict each row of a table, with an interval.

    Parameters
    ----------
    model
        A model file from `elute.train`.

        Also a model, or the result of `train`.
    data
        A CSV or Excel table with the model's descriptors and, for curves, times.

        Also a DataFrame, or the result of `read`. A target column is used only for scoring.
    given
        Measurements so far, laid out like the training table.

        The same ID continues a curve, and the same group informs its other formulations.
    level
        The fraction of new measurements that the intervals should contain.
    whole_curve
        Widen the intervals to contain whole curves, not single measurements.
    times
        For a table without times: predict each row at these, such as 1,7,28.
    spectra
        A table of spectra or a directory of instrument files, named in a column of the table.
    pulse
        For pulsed release: the times on and off, such as ``10/30``. By default, those of training.
    pulse_start
        When the first pulse begins, in the time column's unit.
    given_sheet
        The sheet to read from `given`.
    out
        A .csv or .xlsx file for the predictions.
    report
        An HTML report to write.
    figures
        A directory for the figures, as SVG and PNG.
    force
        Replace a workbook or page that Elute did not write, or that was edited since.
    **reading
        The reading options, as for `read`. The sheet, cells and header row are those of `data`; the others also apply
        to `given`.

    Returns
    -------
    Prediction
        The input rows in order, with the prediction and the interval of each target.

    Raises
    ------
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    validate_level(level)
    outputs = OutputFiles(out=out, report=report, figures=figures, force=force)
    outputs.validate(model, data, given, spectra)
    fitted_model = resolve_model(model)
    inputs = read_model_inputs(
        fitted_model,
        data,
        given,
        times=times,
        spectra=spectra,
        pulse_start=pulse_start,
        reading=reading,
        given_sheet=given_sheet,
    )
    distribution = fitted_model.predict_distribution(
        inputs.query.dataset, given=inputs.given, pulse=pulse, pulse_start=pulse_start
    )
    prediction = build_prediction(
        fitted_model, distribution, inputs.query.input_table, level=level, whole_curve=whole_curve
    )
    return outputs.write(prediction)
