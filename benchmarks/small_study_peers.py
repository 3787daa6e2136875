"""What a formulator would otherwise use on a small study: the mean curve, a forest, or a stepwise quadratic."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy.stats import t as student_t
from sklearn.ensemble import RandomForestRegressor
from small_study_tasks import Task

from elute.core.typing import FloatArray

# The default of Design-Expert's backward selection by p-value.
MAX_P_VALUE = 0.1


def predict_mean(task: Task) -> FloatArray:
    """Predict by the training mean or, for curves, the mean of the linearly interpolated training curves."""
    if task.time is None:
        return np.full(len(task.test), task.train[task.target].mean())
    curves = [
        np.interp(task.test[task.time], np.r_[0, curve[task.time]], np.r_[0, curve[task.target]])
        for _, curve in task.train.sort_values(task.time).groupby(task.curve)
    ]
    return np.mean(curves, axis=0)


def predict_forest(task: Task) -> FloatArray:
    """Predict by scikit-learn's default random forest, on the descriptors and any time."""
    columns = [*task.descriptors, *filter(None, [task.time])]
    encoded = pd.get_dummies(pd.concat([task.train[columns], task.test[columns]])).to_numpy(float)
    forest = RandomForestRegressor(random_state=0).fit(encoded[: len(task.train)], task.train[task.target])
    return forest.predict(encoded[len(task.train) :])


def predict_stepwise_quadratic(task: Task) -> FloatArray:
    """Predict by hierarchical backward elimination, from the full quadratic model if the runs support it."""
    settings = pd.concat([task.train, task.test])[task.descriptors].to_numpy(float)
    run_count = len(task.train)
    coded = (settings - settings[:run_count].mean(axis=0)) / np.ptp(settings[:run_count], axis=0)
    factors = range(coded.shape[1])
    terms = [(), *((factor,) for factor in factors)]
    second_order_terms = list(combinations_with_replacement(factors, 2))
    if len(terms) + len(second_order_terms) < run_count:
        terms += second_order_terms
    response = task.train[task.target].to_numpy()
    while True:
        matrix = np.column_stack([coded[:, list(term)].prod(axis=1) for term in terms])
        inverse = np.linalg.pinv(matrix[:run_count])
        coefficients = inverse @ response
        residual_df = run_count - len(terms)
        variance = np.sum((response - matrix[:run_count] @ coefficients) ** 2) / residual_df
        p_values = 2 * student_t.sf(np.abs(coefficients) / np.sqrt(variance * np.sum(inverse**2, axis=1)), residual_df)
        required_terms = {(), *((factor,) for term in terms if len(term) == 2 for factor in term)}
        p_values[[term in required_terms for term in terms]] = 0
        if not p_values.max() > MAX_P_VALUE:
            return matrix[run_count:] @ coefficients
        del terms[p_values.argmax()]
