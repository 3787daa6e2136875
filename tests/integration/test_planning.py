"""`design` and `suggest` with models of simulated data."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import elute
from elute.datasets.coatings import simulate_coatings
from elute.datasets.lipid_blends import (
    COMPONENT_COLUMNS,
    EE_COLUMN,
    SIZE_COLUMN,
    SPEED_COLUMN,
    STABILIZER_COLUMN,
    draw_blend_settings,
    simulate_blend_responses,
    simulate_blends,
)
from elute.datasets.microspheres import RELEASE_COLUMN, TIME_COLUMN, simulate_microspheres
from elute.datasets.ultrasound import POWER_COLUMN, UltrasoundSimulator

pytestmark = pytest.mark.slow

GOALS = ["EE>=75", "80<=Size<=170"]
SETTINGS = [*COMPONENT_COLUMNS, SPEED_COLUMN, STABILIZER_COLUMN]


@pytest.fixture(scope="module")
def model():
    return elute.train(simulate_blends(40), target=[SIZE_COLUMN, EE_COLUMN]).model


@pytest.fixture(scope="module")
def curve_model():
    return elute.train(
        simulate_microspheres(study_count=10, formulations_per_study=3).drop(columns="EE (%)"), model="forest"
    ).model


def simulate_success_probability(settings):
    """Return the fraction of 500 simulated batches that meet `GOALS`, for each row of `settings`."""
    batches = simulate_blend_responses(settings.loc[settings.index.repeat(500)], np.random.default_rng(0))
    return ((batches[EE_COLUMN] >= 75) & batches[SIZE_COLUMN].between(80, 170)).groupby(level=0).mean()


def test_design_finds_successful_formulations_on_requested_steps(model, tmp_path):
    factors = ["Stirring=600..1500 step 150", "Oil step 2.5", "stabiliser=polysorbate,Poloxamer"]
    result = elute.design(model, goal=GOALS, factor=factors, report=tmp_path / "d.html", out=tmp_path / "d.xlsx")
    np.testing.assert_allclose(result.table[COMPONENT_COLUMNS].sum(axis=1), 100)
    assert not (result[SPEED_COLUMN] % 150).any()
    assert not (result["Oil (%)"] % 2.5).any()
    assert set(result[STABILIZER_COLUMN]) <= {"Polysorbate", "Poloxamer"}
    assert result["in_domain"].all()
    assert simulate_success_probability(result.table[SETTINGS]).mean() > 0.7
    assert "Probability of success (simulated data)" in (tmp_path / "d.html").read_text(encoding="utf-8")
    ranges = result.ranges.dropna(subset="low")
    assert ranges["best"].between(ranges["low"], ranges["high"]).all()


def test_design_reports_pareto_front_for_conflicting_goals(model, tmp_path):
    result = elute.design(model, goal=["EE>=90", "Size<=70"], report=tmp_path / "d.html")
    assert not result.is_likely
    assert len(result.front) > 3
    assert result.front[f"{EE_COLUMN}_pred"].corr(result.front[f"{SIZE_COLUMN}_pred"], method="spearman") > 0.9
    assert "Where the goals conflict" in (tmp_path / "d.html").read_text(encoding="utf-8")


def test_probability_matches_prediction_interval(model):
    candidate = draw_blend_settings(1, np.random.default_rng(3))
    lower, upper = elute.predict(model, candidate).table[[f"{EE_COLUMN}_lower", f"{EE_COLUMN}_upper"]].iloc[0]
    result = elute.suggest(model, goal=f"{lower}<=EE<={upper}", candidates=candidate)
    assert result["probability"][0] == pytest.approx(0.9, abs=0.03)


def test_suggest_skips_completed_and_pending_runs(model):
    candidates = pd.concat([simulate_blends(40)[SETTINGS], draw_blend_settings(200, np.random.default_rng(1))])
    first = elute.suggest(model, goal=GOALS, candidates=candidates.assign(Shelf="B"), explore=0)
    second = elute.suggest(model, goal=GOALS, candidates=candidates, explore=0, pending=first.table)
    all_runs = pd.concat([simulate_blends(40), first.table, second.table])
    assert not all_runs.duplicated(SETTINGS).any()
    assert all_runs["Batch"].is_unique
    assert first["probability"].min() >= second["probability"].max() - 0.1
    assert set(first["Shelf"]) == {"B"}


def test_exploration_spreads_runs(model):
    exploiting = elute.suggest(model, goal=GOALS, explore=0).table
    exploring = elute.suggest(model, goal=GOALS, explore=1).table
    assert exploiting[COMPONENT_COLUMNS].std().sum() < exploring[COMPONENT_COLUMNS].std().sum()
    assert exploiting["probability"].mean() > exploring["probability"].mean()


def test_train_reads_filled_run_sheet(model, tmp_path):
    training_path = tmp_path / "old.csv"
    sheet_path = tmp_path / "runs.xlsx"
    simulate_blends(40).to_csv(training_path, index=False)
    runs = elute.suggest(model, goal=GOALS, out=sheet_path).table
    results = simulate_blend_responses(runs, np.random.default_rng(0))
    workbook = openpyxl.load_workbook(sheet_path)
    for target in (SIZE_COLUMN, EE_COLUMN):
        for row_number, value in enumerate(["gelled", *results[target][1:]], start=2):
            workbook["Runs"].cell(row_number, runs.columns.get_loc(target) + 1, value)
    workbook.save(sheet_path)

    retrained = elute.train([training_path, sheet_path], target=[SIZE_COLUMN, EE_COLUMN], model="knn")
    assert retrained.dataset.roles.features == model.roles.features
    assert retrained.targets[EE_COLUMN].scores.n == 44
    with pytest.raises(elute.EluteError, match="would erase"):
        elute.suggest(model, goal=GOALS, out=sheet_path)
    for suggestion in (elute.suggest(retrained, goal=GOALS), elute.suggest(model, goal=GOALS, given=sheet_path)):
        assert suggestion["Batch"].min() == "B46"
        assert any("failing outright" in note for note in suggestion.notes)


def test_suggest_ignores_given_runs_that_are_in_training(model, tmp_path):
    options = {"goal": GOALS, "out": tmp_path / "runs.xlsx"}
    actual = elute.suggest(model, given=simulate_blends(40), **options).table
    pd.testing.assert_frame_equal(actual, elute.suggest(model, **options).table)


def test_design_ignores_outlier_in_target():
    table = simulate_blends(40)
    table.loc[table[SIZE_COLUMN].idxmax(), SIZE_COLUMN] = 90_000
    result = elute.design(
        elute.train(table, target=SIZE_COLUMN, ignore=EE_COLUMN, model="forest"), goal="130<=Size<=200"
    )
    assert result[f"{SIZE_COLUMN}_pred"].between(130, 200).all()


def test_suggest_keeps_relations_between_columns():
    rng = np.random.default_rng(0)
    drug_indices = rng.integers(0, 6, 60)
    melting_points = np.array([150.0, 90, 210, 170, 120, 240])
    table = pd.DataFrame({"Mw": 200.0 + 37 * drug_indices, "Tm": melting_points[drug_indices]})
    table.loc[0, "Tm"] += 3
    table = table.assign(Total=rng.integers(4, 20, 60), Share=rng.integers(2, 6, 60) / 10)
    table["Organic"] = table.eval("Total * Share")
    table["Aqueous"] = table.eval("Total - Organic")
    table["EE"] = table.eval("30 + 2 * Total + Tm / 20")

    runs = elute.suggest(elute.train(table, model="knn"), goal="max EE", factor="Aqueous=4..8").table
    assert runs["Aqueous"].between(4, 8).all()
    assert set(zip(runs["Mw"], runs["Tm"], strict=True)) <= set(zip(table["Mw"], table["Tm"], strict=True))
    np.testing.assert_allclose(runs["Organic"], runs.eval("Total * Share"), rtol=1e-4)
    np.testing.assert_allclose(runs["Aqueous"], runs.eval("Total - Organic"), rtol=1e-4)


def test_error_in_candidate_names_cell_and_no_training_option(model):
    candidates = simulate_blends(5, 9).astype({SPEED_COLUMN: object})
    candidates.loc[2, SPEED_COLUMN] = "fast"
    with pytest.raises(elute.EluteError, match=r"row 2 holds 'fast'.*leave the cell empty\.$"):
        elute.suggest(model, goal="EE>=75", candidates=candidates)


def test_free_component_completes_total(model):
    assert set(elute.suggest(model, goal=GOALS, factor=["Oil=30.5", "Lipid=50"])["Surfactant (%)"]) == {19.5}


def test_goals_on_release_windows_and_f2(curve_model, tmp_path):
    goals = ["20<=Release@168h<=50", "Release@28 days>=60"]
    result = elute.design(curve_model, goal=goals, report=tmp_path / "d.html")
    expected = elute.predict(curve_model, result.best.settings, times=[7])[f"{RELEASE_COLUMN}_pred"]
    np.testing.assert_allclose(result.table.filter(regex="@7.*_pred").iloc[:, 0], expected)

    times = [1, 3, 7, 14, 21, 28]
    release = elute.predict(curve_model, result.best.settings[:1], times=times)[f"{RELEASE_COLUMN}_pred"]
    suggestion = elute.suggest(
        curve_model, reference=pd.DataFrame({TIME_COLUMN: times, RELEASE_COLUMN: release}), explore=0
    )
    assert suggestion["f2_pred"].max() > 45
    assert set(times) <= set(suggestion.readings[TIME_COLUMN])


def test_measured_descriptor_can_be_goal_but_not_factor():
    training = elute.train(simulate_blends(), target=EE_COLUMN, model="knn")
    result = elute.suggest(training, goal=GOALS, explore=0)
    assert result[SIZE_COLUMN].isna().all()
    assert result[f"{SIZE_COLUMN}_pred"].max() < 200
    with pytest.raises(elute.EluteError, match="measured after making"):
        elute.suggest(training, goal=GOALS, factor="Size=100..200")


def test_suggest_selects_new_materials_by_spectra():
    table, spectra = simulate_coatings(14, point_count=60)
    id_column = table.columns[0]
    time_column = next(column for column in table if column.startswith("Time"))
    is_new = table[id_column].isin(table[id_column].unique()[-4:])
    training = elute.train(table[~is_new], spectra=spectra, model="pls")
    goal = f"maximise Release@{table[time_column].max()}"
    result = elute.suggest(training, goal=goal, candidates=table[is_new], spectra=spectra, n=3)
    assert len(result.table) == 3
    assert set(result[id_column]) <= set(table[id_column][is_new])


def test_design_finds_power_and_pulse_schedule():
    training = elute.train(UltrasoundSimulator().simulate_table().iloc[::5], pulse="20/20")
    result = elute.design(training, goal="0.2<=Release@120s<=0.3")
    power, on_duration, off_duration = result.table[[POWER_COLUMN, "Pulse on (s)", "Pulse off (s)"]].iloc[0]
    assert on_duration <= off_duration
    assert (
        0.2
        < UltrasoundSimulator(on_seconds=on_duration, off_seconds=off_duration).estimate_mean_release(power)[1_199]
        < 0.3
    )


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"factor": ["Oil=70..80", "Lipid=50..60"]}, "is impossible"),
        ({"factor": "Oil=-10..5"}, "cannot be negative"),
        ({"mixture": "Lipid+Oil=60"}, "would break"),
        ({"factor": "Stabiliser=Lecitin"}, "never 'Lecitin'.*Lecithin"),
        ({"candidates": simulate_blends(5, 1).drop(columns=SPEED_COLUMN)}, "Stirring"),
        ({"candidates": simulate_blends(40)}, "made or pending already"),
    ],
)
def test_suggest_rejects_invalid_options(options, expected_message, model):
    with pytest.raises(elute.EluteError, match=expected_message):
        elute.suggest(model, goal=GOALS, **options)
