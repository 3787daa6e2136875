"""Definitions of statistics, for the footnotes of tables."""

DEFINITIONS = {
    "MAE": "the mean absolute error, in the target's unit",
    "RMSE": "the root mean square error, which gives large errors more weight",
    "R²": "1 for a perfect fit and 0 for a constant equal to the mean",
    "U95": "an expanded uncertainty, about 2.8 × RMSE",
    "WAPE": "the sum of absolute errors divided by the sum of the measurements",
    "GR125": "the proportion of predictions within 0.8 to 1.25 times the measurement",
    "a20": "the percentage of predictions within 20% of the measurement",
    "TOPSIS": "a combined score over all metrics, from 0 (worst) to 1 (best)",
    "SD": "the standard deviation",
    "CV": "the coefficient of variation: the SD between units as a percentage of their mean",
    "SE": "the standard error of an estimate",
    "F": "a term's mean square divided by the error mean square",
    "p": "the probability of an effect at least as large by chance alone",
    "T50": "the time to 50% release",
    "f1": "the difference factor, in percent of the reference; similar profiles usually have up to 15",
    "f2": "the similarity factor: 100 for identical profiles, and 50 if they differ by 10 percentage points throughout",
    "Expected f2": "f2 lowered to allow for the variance between units",
    "The Monte Carlo error": "the standard error of the lower limit between random seeds",
    "A Shapley value": "one column's contribution to a prediction's difference from the average, in the target's unit",
    "Probability": "the predicted probability that one new batch meets every goal",
}


def define_statistics(*terms: str) -> str:
    """Return a sentence that defines each of `terms`, which are keys of `DEFINITIONS`."""
    return " ".join(f"{term} is {DEFINITIONS[term]}." for term in terms)
