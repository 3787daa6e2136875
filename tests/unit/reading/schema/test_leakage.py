"""Exclusion of the columns that reveal a target, and retention of real factors."""

import itertools

import numpy as np
import pandas as pd
import pytest

import elute

BATCH_COUNT = 20
TIMES = np.array([1.0, 2, 4, 8, 12])
DESIGN_FACTORS = {"Lipid (mg)", "PVA (%)", "Speed (rpm)"}


def make_batches():
    """Return recipes with an EE that is independent of them."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Polymer (mg)": rng.uniform(50, 400, BATCH_COUNT).round(),
            "Drug (mg)": rng.choice([10, 20, 40], BATCH_COUNT),
            "Fold": rng.choice([2, 5, 10], BATCH_COUNT),
            "EE (%)": rng.uniform(40, 90, BATCH_COUNT).round(1),
        }
    )


def make_curves(rate_constants, **columns):
    """Return first-order curves with `rate_constants` in 1/h, and the per-curve `columns`."""
    recipes = pd.DataFrame({"Formulation": [f"F{index}" for index in range(len(rate_constants))], **columns})
    table = recipes.merge(pd.DataFrame({"Time (h)": TIMES}), how="cross")
    return table.assign(**{"Release (%)": (-100 * np.expm1(-np.outer(rate_constants, TIMES))).ravel().round(1)})


def make_box_behnken():
    """Return a Box-Behnken design with three center points, a strong factor for EE, and two more responses."""
    rng = np.random.default_rng(1)
    edges = [point for point in itertools.product([-1, 0, 1], repeat=3) if np.count_nonzero(point) == 2]
    lipid, pva, speed = np.array([*edges, *[(0, 0, 0)] * 3]).T
    return pd.DataFrame(
        {
            "Lipid (mg)": 100 + 50 * lipid,
            "PVA (%)": 2 + pva,
            "Speed (rpm)": 800 + 400 * speed,
            "EE (%)": 60 + 20 * lipid + rng.normal(0, 0.1, len(lipid)),
            "Size (nm)": 200 - 40 * speed + rng.normal(0, 4, len(lipid)),
            "Y3": 30 + 5 * lipid + rng.normal(0, 1, len(lipid)),
        }
    )


def make_factorial(columns):
    """Return `columns` of a replicated 3 × 3 design, which has a calculated ratio and a second response."""
    rng = np.random.default_rng(7)
    table = pd.DataFrame(list(itertools.product([1, 2, 3], [7, 11, 15])) * 2, columns=["Lipid", "Speed"])
    table["Ratio"] = (table["Speed"] / table["Lipid"]).round(2)
    table["Pellet"] = (5 * table["Lipid"] + rng.normal(0, 1, 18)).round(2)
    table["EE (%)"] = rng.uniform(40, 90, 18).round(1)
    return table[columns]


BATCHES = make_batches()
ENTRAPPED = BATCHES["Drug (mg)"] * BATCHES["EE (%)"] / 100
FREE = BATCHES["Drug (mg)"] - ENTRAPPED
RATE_CONSTANTS = np.random.default_rng(2).uniform(0.06, 0.3, 12)
BINDER = np.resize([2, 4, 6], 12)


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Free drug (mg)", FREE),
        ("Amount entrapped (mg)", ENTRAPPED),
        ("Abs at 254 nm", np.random.default_rng(3).random(BATCH_COUNT)),
        ("Messwert", (0.03 * FREE + 0.02).round(3)),
        ("Pellet", ENTRAPPED.round(2)),
        ("Signal", (900 * FREE / BATCHES["Fold"]).round()),
        ("Pellet", ENTRAPPED.round(2).mask(BATCHES.index == 3)),
        ("Pellet", ENTRAPPED.round(2).mask(BATCHES.index == 3, 10 * ENTRAPPED)),
        ("Pellet", ENTRAPPED.round(2).mask(BATCHES.index.isin([3, 8]), 1.5)),
    ],
)
def test_read_excludes_measurement_behind_target(header, values):
    table = BATCHES.assign(**{header: values})

    assert set(elute.read(table).roles.features) == {"Polymer (mg)", "Drug (mg)", "Fold"}
    assert header in elute.read(table, descriptor=header).roles.features


@pytest.mark.parametrize("seed", range(5))
def test_read_keeps_strong_continuous_factors(seed):
    rng = np.random.default_rng(seed)
    lipid, speed = rng.uniform(1, 2, (2, BATCH_COUNT))
    efficiency = 50 + 30 * lipid - 20 * speed + rng.normal(0, 0.1, BATCH_COUNT)
    table = pd.DataFrame({"Lipid": lipid, "Speed": speed, "EE (%)": efficiency})

    assert elute.read(table).roles.features == ("Lipid", "Speed")


@pytest.mark.parametrize(
    "table",
    [
        BATCHES.assign(Pellet=(BATCHES["EE (%)"] / 5).round()),
        BATCHES.assign(Pellet=(BATCHES["EE (%)"] / 5).mask(BATCHES.index == 3, 140)),
        BATCHES.assign(Pellet=ENTRAPPED.round()),
        make_curves(RATE_CONSTANTS, Binder=BINDER, Pellet=(0.73 / RATE_CONSTANTS).round(2)),
        make_factorial(["Lipid", "Speed", "Pellet", "EE (%)"]),
    ],
)
def test_read_asks_about_column_that_may_be_result(table):
    with pytest.raises(elute.AmbiguousInputError, match="'Pellet'") as error:
        elute.read(table)

    as_result, as_factor = (elute.read(table, **reading.options).roles for reading in error.value.interpretations)
    assert set(as_factor.features) - set(as_result.features) == {"Pellet"}


@pytest.mark.parametrize("levels", [np.arange(2, 14) / 2, [1.5, 2, 2.5, 3, 4, 5, 6, 7.5, 2, 3, 9, 10]])
def test_read_keeps_set_factor_that_equals_half_life(levels):
    table = make_curves(np.log(2) / np.array(levels), Binder=BINDER, X=levels)

    assert elute.read(table).roles.features == ("Binder", "X")


def test_read_excludes_response_after_target_of_factorial_design():
    table = make_factorial(["Lipid", "Speed", "Ratio", "EE (%)", "Pellet"])

    assert elute.read(table).roles.features == ("Lipid", "Ratio", "Speed")


def test_output_of_release_is_safe_for_training():
    assay = BATCHES.drop(columns="EE (%)").rename(columns={"Drug (mg)": "Total drug (mg)"})
    table = elute.release(assay.assign(**{"Free drug (mg)": FREE})).table

    assert set(elute.read(table, target="EE").roles.features) == {"Polymer (mg)", "Total drug (mg)", "Fold"}


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Weibull beta", np.linspace(0.6, 1.2, 12)),
        ("Best fit model", np.resize(["Higuchi", "Zero order"], 12)),
        ("n", 1 - RATE_CONSTANTS),
        ("Geschwindigkeit", RATE_CONSTANTS.round(3)),
        ("Minuten", (60 * np.log(2) / RATE_CONSTANTS).round()),
        ("Konstante (1/h)", (1.04 * RATE_CONSTANTS).round(3)),
        ("Halbwertszeit", (np.log(2) / RATE_CONSTANTS).round(2)),
    ],
)
def test_read_excludes_fitted_constant(header, values):
    table = make_curves(RATE_CONSTANTS, Binder=BINDER, **{header: values})

    assert elute.read(table).roles.features == ("Binder",)
    assert header in elute.read(table, descriptor=header).roles.features


def test_read_keeps_factor_that_determines_rate_constant():
    table = make_curves(RATE_CONSTANTS, Porogen=37 * RATE_CONSTANTS, MinAbsPartialCharge=BINDER)

    assert elute.read(table).roles.features == ("MinAbsPartialCharge", "Porogen")


def test_output_of_fit_is_safe_for_training():
    table = elute.fit(make_curves(RATE_CONSTANTS), law="first-order").table.assign(Binder=BINDER)

    assert elute.read(table, target="t50").roles.features == ("Binder",)


def test_read_excludes_predictions_and_attributions():
    rng = np.random.default_rng(4)
    headers = ["EE (%)_pred", "EE (%)_lower", "probability", "Fold_shapley", "base", "prediction"]
    table = BATCHES.assign(**{header: BATCHES["EE (%)"] + rng.normal(0, 2, BATCH_COUNT) for header in headers})

    assert set(elute.read(table).roles.features) == {"Polymer (mg)", "Drug (mg)", "Fold"}


@pytest.mark.parametrize("target", [None, "EE", "Size", "Y3"])
@pytest.mark.parametrize("first_row", [0, 1])
def test_read_keeps_only_factors_of_design(target, first_row):
    assert set(elute.read(make_box_behnken().iloc[first_row:], target=target).roles.features) == DESIGN_FACTORS


def test_descriptor_keeps_response_of_design():
    assert "Y3" in elute.read(make_box_behnken(), descriptor="Y3").roles.features


def test_read_keeps_continuous_factor_beside_grid():
    rng = np.random.default_rng(5)
    table = pd.DataFrame(list(itertools.product([1, 2, 3], repeat=2)) * 2, columns=["Lipid", "Speed"])
    table = table.assign(Oil=rng.random(18), EE=rng.uniform(40, 90, 18))

    assert "Oil" in elute.read(table).roles.features


@pytest.mark.parametrize("is_latin_hypercube", [False, True])
def test_read_takes_designed_loading_as_factor(is_latin_hypercube):
    table = make_box_behnken().drop(columns="Y3")
    if is_latin_hypercube:
        rng = np.random.default_rng(6)
        for name in sorted(DESIGN_FACTORS):
            table[name] = 5 + rng.permutation(len(table)) + rng.random(len(table))

    roles = elute.read(table.rename(columns={"Speed (rpm)": "Drug loading (%)"})).roles

    assert "Drug loading (%)" in roles.formulation_features
    assert [target.name for target in roles.targets] == ["EE (%)", "Size (nm)"]
