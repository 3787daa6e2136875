"""The report of `predict`."""

from functools import partial

from elute.models.prediction import IN_DOMAIN_COLUMN, INTERVAL_SUFFIXES, Prediction
from elute.report.builders.models.shared import describe_provenance
from elute.report.descriptions import format_error
from elute.report.document import DEFAULT_SHEET_NAME, Report, Section, Summary
from elute.report.figures.prediction import make_target_figures
from elute.report.formatting import format_count, format_level, format_number, format_percent
from elute.report.registry import build_report


@build_report.register
def build_prediction_report(result: Prediction) -> Report:
    """Return the report of `result`: a figure for each target, and the predicted rows."""
    sections = [
        Section(title=target.name, figures=partial(make_target_figures, result, target))
        for target in result.model.roles.targets
    ]
    sections.append(Section(title="Predicted values", tables=lambda: [result.compact_table], show_in_terminal=True))
    return Report(
        result=result,
        title="Predictions",
        summaries=[_summarize_prediction(result)],
        sections=sections,
        sheets=lambda: {DEFAULT_SHEET_NAME: result.table},
        provenance=describe_provenance(result.model.provenance),
    )


def _summarize_prediction(prediction: Prediction) -> Summary:
    row_count = len(prediction.table)
    interval_kind = "bands for whole curves" if prediction.whole_curve else "intervals for one new measurement"
    headline = f"Predicted {format_count(row_count, 'row')}, with {format_level(prediction.level)} {interval_kind}."
    out_of_domain_count = int((~prediction[IN_DOMAIN_COLUMN]).sum())
    if out_of_domain_count:
        lines = [
            f"Outside the domain of the training data, and not reliable: {format_count(out_of_domain_count, 'row')}."
        ]
    else:
        lines = ["All rows are within the domain of the training data."]
    targets = prediction.model.roles.targets
    if row_count == 1:
        lines += [_describe_single_prediction(prediction, target.name) for target in targets]
    for target in targets:
        if target.name in prediction.scores:
            scores = prediction.scores[target.name]
            lines.append(
                f"Mean absolute error on the {format_count(scores.n, 'measured value')} of {target.name} in the input: "
                f"{format_error(scores.mae, target)}. "
                f"The intervals contain {format_percent(prediction.coverage[target.name])} of them."
            )
    return Summary(headline=headline, lines=lines, is_favorable=out_of_domain_count == 0)


def _describe_single_prediction(prediction: Prediction, target_name: str) -> str:
    predicted, lower, upper = (format_number(prediction[target_name + suffix].iloc[0]) for suffix in INTERVAL_SUFFIXES)
    return f"{target_name}: {predicted} ({lower} to {upper})."
