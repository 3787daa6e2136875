"""Training on a completed first batch, and its regression tables compared with statsmodels."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.anova import anova_lm

import elute
from elute.metrics.anova import fit_response_surface


@pytest.mark.slow
def test_train_reads_first_batch_of_curves(tmp_path):
    path = tmp_path / "runs.xlsx"
    runs = elute.suggest(factor=["HPMC (%)=10..40", "Force (kN)=5..15"], times=[1, 2, 4, 8], out=path).table
    hpmc_by_run = runs.set_index("Run")["HPMC (%)"]
    workbook = openpyxl.load_workbook(path)
    for run_cell, time_cell, release_cell in workbook["Readings"].iter_rows(min_row=2):
        release_cell.value = -100 * np.expm1(-6 * time_cell.value / hpmc_by_run[run_cell.value])
    workbook.save(path)
    assert set(elute.train(path, model="knn").dataset.roles.features) == {"HPMC (%)", "Force (kN)"}


@pytest.mark.slow
def test_box_behnken_regression_matches_statsmodels():
    table = elute.suggest(factor=[f"{name}=-1..1 step 0.001" for name in "ABC"], design="bbd").table
    table["EE"] = table.eval("70 + 8 * A - 5 * B * C - 6 * A * A") + np.random.default_rng(0).normal(size=len(table))
    actual = elute.train(table, model="quadratic").regressions["EE"]
    expected = smf.ols("EE ~ A + B + C + A:B + A:C + B:C + I(A*A) + I(B*B) + I(C*C)", table).fit()

    expected_coefficients = np.column_stack([expected.params, expected.bse, expected.conf_int(), expected.pvalues])
    np.testing.assert_allclose(actual.coefficients.drop(columns="term"), expected_coefficients, atol=1e-9)
    design_points = table[["A", "B", "C"]].astype(str).agg(" ".join, axis=1)
    saturated_fit = smf.ols("EE ~ point", table.assign(point=design_points)).fit()
    anova = actual.anova.set_index("source")
    assert anova["p"]["Lack of fit"] == pytest.approx(saturated_fit.compare_f_test(expected)[1])
    assert anova["f"]["Model"] == pytest.approx(expected.fvalue)
    assert actual.statistics["adjusted_r2"] == pytest.approx(expected.rsquared_adj)
    press = (expected.get_influence().resid_press ** 2).sum()
    assert actual.statistics["predicted_r2"] == pytest.approx(1 - press / expected.centered_tss)


def test_factorial_has_exact_centers_and_one_curvature_term():
    table = elute.suggest(factor=["A=0.1..5", "B=400..1250"], design="factorial").table
    assert table[["A", "B"]].median().tolist() == [2.55, 825]
    regression = fit_response_surface(table[["A", "B"]], np.random.default_rng(0).normal(size=len(table)), ())
    assert regression.coefficients["term"].tolist() == ["Intercept", "A", "B", "A × B", "Curvature"]


def test_scheffe_model_with_category_matches_statsmodels():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.dirichlet(np.ones(3), 20), columns=list("abc")).assign(k=rng.choice(list("xyz"), 20))
    response = rng.normal(size=20)
    actual = fit_response_surface(table, response, list("abc")).anova.set_index("source")
    # With an intercept in place of one component, the model is the same.
    reference_fit = smf.ols("y ~ k + a + b + I(a*b) + I(a*c) + I(b*c)", table.assign(y=response)).fit()
    expected = anova_lm(reference_fit, typ=2)
    np.testing.assert_allclose(actual["p"][["k", "a × b"]], expected["PR(>F)"][["k", "I(a * b)"]])
