"""The figures of the ultrasound study."""

import numpy as np
import pandas as pd

from elute.data.traces import downsample_trace
from elute.models.model_choice import PULSED_MODEL
from elute.models.pulsed.runs import PulsedRuns
from elute.protocols.ultrasound.estimators import HYPERPARAMETER_GRIDS
from elute.protocols.ultrasound.result import UNTESTED_SPLIT, UltrasoundStudy
from elute.report.figures.charts import (
    GREY,
    PALETTE,
    Figure,
    encode_nominal,
    encode_quantitative,
    make_figure,
    make_layer,
    make_panels,
)
from elute.report.figures.diagrams import make_workflow_diagram

# Limits on the measured data in a figure, which keep the report small.
MAX_POINTS_PER_RUN = 140
MAX_RUNS_PER_POWER = 9
PANELS_PER_ROW = 3
# Predictions outside these multiples of the highest measurement are omitted, so that they do not compress the axis.
MIN_PLOTTED_FRACTION = -0.2
MAX_PLOTTED_FRACTION = 1.4
# The index in `PALETTE` for each of the study's models, followed by the pulsed model.
MODEL_COLOR_INDICES = (0, 3, 4, 2, 1)
FIGURE_TITLES = {
    "rows": "Fitted at each power",
    "runs": "Fitted at each power",
    "powers": "Each power predicted from the others",
    UNTESTED_SPLIT: "At untested powers",
}
WORKFLOW_STEPS = (
    "Liposomes with\nquenched dye",
    "Pulses from\nthe probe",
    "Fluorescence\nover time",
    "Lysis, for the\nfraction released",
    "Hold out rows,\nruns or powers",
    "Tune, fit\nand score",
)


def make_workflow_figure() -> Figure:
    """Draw the steps of the experiment and its analysis."""
    spec = make_workflow_diagram(WORKFLOW_STEPS)
    return make_figure("workflow", "The experiment and its analysis", "For each ligand.", spec, is_simulated=False)


def make_ligand_figures(result: UltrasoundStudy, first_run: int, figure_number: int) -> list[Figure]:
    """Plot the predicted and mean measured curves of the ligand of the run with index `first_run`."""
    measurements = _sample_measurements(result.runs, first_run)
    curves = result.curves[result.curves["ligand"] == result.runs.formulation_names[first_run]]
    available_splits = set(curves["split"])
    # The splits by rows and by runs both fit each power separately, so only one of them is plotted.
    same_power_split = "rows" if "rows" in available_splits else "runs"
    figures = [
        _make_prediction_figure(result, split, curves[curves["split"] == split], measurements, figure_number)
        for split in (same_power_split, "powers", UNTESTED_SPLIT)
        if split in available_splits
    ]
    return [*figures, _make_mean_figure(result, measurements, figure_number)]


def _sample_measurements(runs: PulsedRuns, first_run: int) -> pd.DataFrame:
    """Downsample the first `runs` at each power that have the same ligand as the run with index `first_run`."""
    ligand_codes = runs.dataset.formulation_index
    is_ligand_run = ligand_codes == ligand_codes[first_run]
    tables = []
    for power in np.unique(runs.power[is_ligand_run]):
        for run_index in np.flatnonzero(is_ligand_run & (runs.power == power))[:MAX_RUNS_PER_POWER]:
            times, values = downsample_trace(*runs.traces.get_run(run_index), MAX_POINTS_PER_RUN)
            tables.append(pd.DataFrame({"power": power, "run": run_index, "time": times, "measured": values}))
    return pd.concat(tables)


def _make_prediction_figure(
    result: UltrasoundStudy, split: str, curves: pd.DataFrame, measurements: pd.DataFrame, figure_number: int
) -> Figure:
    """Plot the predicted `curves` of `split` over the `measurements`, in one panel for each power."""
    traces = result.runs.traces
    target_name = result.runs.target.name
    color_scale = {
        "domain": [*HYPERPARAMETER_GRIDS, PULSED_MODEL],
        "range": [PALETTE[index] for index in MODEL_COLOR_INDICES],
    }
    prediction_layer = make_layer(
        {"type": "line", "strokeWidth": 1.3},
        "predicted",
        y=encode_quantitative("predicted", target_name),
        color=encode_nominal("model", scale=color_scale),
    )
    if split == UNTESTED_SPLIT:
        rows = curves
        layers = [prediction_layer]
        caption = "There are no measurements at these powers to validate the predictions."
    else:
        measurement_layer = make_layer(
            {"type": "line", "color": GREY, "strokeWidth": 0.7, "opacity": 0.6},
            "measured",
            y=encode_quantitative("measured", target_name),
            detail={"field": "run"},
        )
        rows = pd.concat([curves, measurements])
        layers = [measurement_layer, prediction_layer]
        caption = f"Grey lines are the measured runs, up to the first {MAX_RUNS_PER_POWER} at each power."

    rows = rows.drop(columns=["split", "ligand"]).sort_values("power", kind="stable")
    rows["unit"] = rows["power"]
    rows["name"] = [f"{traces.power_column} {power:.3g}" for power in rows["power"]]
    max_measured = measurements["measured"].max()
    is_too_low = rows["predicted"] < MIN_PLOTTED_FRACTION * max_measured
    is_too_high = rows["predicted"] > MAX_PLOTTED_FRACTION * max_measured
    is_out_of_range = is_too_low | is_too_high
    if is_out_of_range.any():
        rows["predicted"] = rows["predicted"].mask(is_out_of_range)
        caption += " Predictions far outside the measured range are omitted."

    spec = make_panels(rows, layers, encode_quantitative("time", traces.time_name), PANELS_PER_ROW)
    return make_figure(f"{split}-{figure_number}", FIGURE_TITLES[split], caption, spec, result.is_simulated)


def _make_mean_figure(result: UltrasoundStudy, measurements: pd.DataFrame, figure_number: int) -> Figure:
    """Plot the mean of `measurements` over the runs at each power, in a single panel."""
    traces = result.runs.traces
    numbered_points = measurements.assign(step=measurements.groupby("run").cumcount())
    means = numbered_points.groupby(["power", "step"])[["time", "measured"]].mean().reset_index()
    layer = make_layer(
        {"type": "line"},
        "measured",
        y=encode_quantitative("measured", result.runs.target.name),
        color=encode_nominal("power", scale={"range": PALETTE}),
    )
    spec = make_panels(means.assign(unit=0, name=""), [layer], encode_quantitative("time", traces.time_name))
    title = f"Mean at each {traces.power_column}"
    return make_figure(f"means-{figure_number}", title, "Means of the measured runs.", spec, result.is_simulated)
