"""The conclusions and the methods paragraph of a training report."""

from elute.core.messages import format_names
from elute.data.dataset import Dataset
from elute.models.bayesian.target_model import BAYESIAN_MEMBER
from elute.models.config import ModelConfig, get_member_title
from elute.models.training.result import Training
from elute.models.training.validation import MIN_RELATIVE_GAIN, TargetValidation
from elute.report.builders.models.shared import describe_out_of_bounds
from elute.report.descriptions import describe_group, describe_spectra, format_error, format_error_with_quantity
from elute.report.document import Summary
from elute.report.formatting import format_level, format_percent

# Smaller p-values are reported as an inequality.
MIN_REPORTED_P_VALUE = 0.001
# Heuristic: a shuffled-row MAE below this fraction of the held-out MAE indicates leakage rather than noise.
LEAKAGE_ERROR_RATIO = 0.9
# The summary quotes the forecast whose given part of the test duration is closest to this fraction.
QUOTED_FORECAST_FRACTION = 0.25
# The member whose error the summary quotes, since a response surface is the conventional alternative.
RESPONSE_SURFACE_MEMBER = "quadratic"


def summarize_validation(validation: TargetValidation, dataset: Dataset) -> Summary:
    """Return whether the descriptors of `dataset` help predict the target of `validation`, and the evidence."""
    lines = [
        _describe_error(validation, dataset),
        _describe_intervals(validation),
        *_describe_other_schemes(validation, dataset),
        *_describe_members(validation),
    ]
    if len(validation.forecasts):
        lines.append(_describe_forecast(validation))
    return Summary(headline=_format_headline(validation), lines=lines, is_favorable=validation.beats_baseline)


def describe_training_methods(training: Training) -> str:
    """Return a methods paragraph on `training`, to adapt for a publication."""
    provenance = training.model.provenance
    config = provenance.config
    dataset = training.dataset
    validations = list(training.targets.values())
    sentences = [
        f"{'Simulated data' if dataset.is_simulated else 'Data'} ({len(dataset):,} rows, "
        f"{len(dataset.roles.features)} descriptors) were analysed with Elute {provenance.library_versions['elute']} "
        f"(seed {provenance.seed})."
    ]
    if dataset.spectra:
        sentences.append(f"Spectra were {describe_spectra(dataset.spectra)}.")
    sentences += [_describe_model(validation, config) for validation in validations]
    if config.search_method:
        sentences.append(
            f"Each estimator was tuned within each training fold by {config.search_method} search "
            f"({config.budget.iterations} iterations, population {config.budget.population}) on three grouped inner "
            "folds."
        )
    if any(validation.target.is_curve for validation in validations):
        sentences.append(
            "Predicted curves were constrained to start at zero and, unless training curves fell, to be non-decreasing."
        )
    grouping = f"'{dataset.roles.group_column}'" if dataset.roles.group_column else "formulation"
    fold_counts = "/".join(dict.fromkeys(str(validation.n_folds) for validation in validations))
    sentences.append(
        f"Errors were estimated by {fold_counts}-fold cross-validation holding out whole groups defined by {grouping}. "
        "Imputation, scaling, selection and all hyperparameters were learned within each training fold. The gain over "
        "the baseline was tested by a one-sided sign-flip permutation test on group mean absolute errors."
    )
    level = format_level(validations[0].intervals.level)
    member_names = validations[0].weights.keys()
    if BAYESIAN_MEMBER in member_names:
        sentences.append(
            "The Gaussian process had linear, quadratic, Matérn and exponential terms. Its hyperparameters, including "
            "which descriptors are active, were averaged over their posterior by sequential Monte Carlo, and its "
            f"{level} prediction intervals are quantiles of the posterior predictive distribution."
        )
    if member_names != {BAYESIAN_MEMBER}:
        sentences.append(
            f"Ensemble weights were learned by nested grouped cross-validation, and {level} prediction intervals were "
            "calibrated on its normalised held-out errors (cross-conformal prediction)."
        )
    return " ".join(sentences)


def _format_headline(validation: TargetValidation) -> str:
    name = validation.target.name
    if not validation.has_descriptors:
        return f"No descriptor varies, so the model predicts only the typical {name}."
    if validation.beats_baseline:
        return f"The descriptors help predict {name}."
    if validation.gain > MIN_RELATIVE_GAIN:
        conditions_only = validation.conditions_only
        if conditions_only is not None and validation.scores.mae >= (1 - MIN_RELATIVE_GAIN) * conditions_only.mae:
            return f"The descriptors do not help predict {name}: the lower error comes from the test conditions."
        return (
            f"The descriptors are not shown to help predict {name}: the lower error is not statistically significant."
        )
    if validation.gain > 0:
        return (
            f"The descriptors do not help predict {name} for a new group: "
            f"they lower the error by less than {MIN_RELATIVE_GAIN:.0%}."
        )
    return f"The descriptors do not help predict {name} for a new group."


def _describe_error(validation: TargetValidation, dataset: Dataset) -> str:
    """Return the held-out MAE and its comparison with the baseline."""
    target = validation.target
    group = describe_group(dataset.roles.group_column, default="formulation")
    direction = "lower" if validation.gain >= 0 else "higher"
    significance = f"p = {validation.p_value:.2g}"
    if validation.p_value < MIN_REPORTED_P_VALUE:
        significance = f"p < {MIN_REPORTED_P_VALUE}"
    return (
        f"Mean absolute error (MAE) on a new {group}: {format_error_with_quantity(validation.scores.mae, target)}. "
        f"That is {format_percent(abs(validation.gain))} {direction} than the "
        f"{format_error(validation.baseline.mae, target)} without descriptors "
        f"({significance}, {validation.n_groups} groups)."
    )


def _describe_intervals(validation: TargetValidation) -> str:
    intervals = validation.intervals
    min_coverage, max_coverage = intervals.coverage_range
    text = (
        f"The {format_level(intervals.level)} prediction intervals contained {format_percent(intervals.coverage)} of "
        f"held-out measurements (95% CI {format_percent(min_coverage)} to {format_percent(max_coverage)}). "
        f"Their mean width is {format_error(intervals.mean_width, validation.target)}."
    )
    if max_coverage < intervals.level:
        text += " The coverage is too low: treat the intervals as too narrow."
    return text + describe_out_of_bounds(validation.out_of_bounds_fraction)


def _describe_other_schemes(validation: TargetValidation, dataset: Dataset) -> list[str]:
    """Return the MAE under each validation scheme other than that of new groups."""
    target = validation.target
    lines = []
    if validation.conditions_only is not None:
        error = format_error(validation.conditions_only.mae, target)
        lines.append(f"With only time and the test conditions as inputs, the same model has an MAE of {error}.")
    if validation.before_making is not None:
        error = format_error(validation.before_making.mae, target)
        measured_features = format_names(dataset.roles.measured_features)
        lines.append(f"Before a batch is made, without {measured_features}, the MAE is {error}.")
    if validation.known_group is not None:
        error = format_error(validation.known_group.mae, target)
        group = describe_group(dataset.roles.group_column, default="group")
        lines.append(f"For a new formulation in a known {group}, the MAE is {error}.")
    if validation.shuffled_rows is None:
        return lines
    shuffled_line = (
        f"A random split of the rows would give an MAE of {format_error(validation.shuffled_rows.mae, target)}"
    )
    if validation.shuffled_rows.mae < LEAKAGE_ERROR_RATIO * validation.scores.mae:
        shuffled_line += ", which is optimistic: closely related rows are then in both the training and the test set"
    return [*lines, f"{shuffled_line}."]


def _describe_members(validation: TargetValidation) -> list[str]:
    """Return the MAE of the ensemble's response surface, if it has one, and the tuned hyperparameters."""
    lines = []
    if len(validation.member_mae) > 1 and RESPONSE_SURFACE_MEMBER in validation.member_mae:
        error = format_error(validation.member_mae[RESPONSE_SURFACE_MEMBER], validation.target)
        lines.append(f"A {get_member_title(RESPONSE_SURFACE_MEMBER)} alone has an MAE of {error}.")
    for member_name, hyperparameters in validation.settings.items():
        if hyperparameters:
            values = ", ".join(f"{name} {value}" for name, value in hyperparameters.items())
            lines.append(f"Tuned {get_member_title(member_name)}: {values}.")
    return lines


def _describe_forecast(validation: TargetValidation) -> str:
    forecasts = validation.forecasts
    forecast = forecasts.iloc[(forecasts["share_seen"] - QUOTED_FORECAST_FRACTION).abs().argmin()]
    given_part = f"the {forecast['seen']} of the test duration" if forecast["share_seen"] else "a curve's first point"
    return (
        f"Given {given_part}, the MAE on the later points is {format_error(forecast['mae'], validation.target)} "
        f"instead of {format_error(forecast['mae_without'], validation.target)}."
    )


def _describe_model(validation: TargetValidation, config: ModelConfig) -> str:
    """Return the sentence of the methods on the model and the baseline of one target."""
    if validation.weights.keys() == {BAYESIAN_MEMBER}:
        model = f"a {get_member_title(BAYESIAN_MEMBER)}"
    elif len(config.estimator_names) == 1:
        model = get_member_title(next(iter(validation.weights)))
    else:
        weights = ", ".join(
            f"{get_member_title(name)} {format_percent(weight)}" for name, weight in validation.weights.items()
        )
        model = f"a {config.weighting_method or 'weighted'} ensemble ({weights})"
    ending = " at each time." if validation.target.is_curve else "."
    return f"{validation.target.name} was modelled by {model} and compared with the {validation.baseline_kind}{ending}"
