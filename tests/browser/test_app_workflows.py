"""Common workflows in Chromium. Every test also fails on a console message or a request to another host."""

import base64
import os
import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import elute
from elute import cli
from elute.datasets.coatings import simulate_coatings
from elute.datasets.lipid_blends import simulate_blends
from tests.support import lab_files
from tests.support.app_server import AppServer
from tests.support.tables import simulate_box_behnken

CHROMIUM_PATH = os.environ.get("ELUTE_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
ASSERTION_TIMEOUT_MS = 60_000
JOB_TIMEOUT_MS = 100_000
# Opens a dialog, which fails the test, if a page inserts it without escaping.
HTML_MARKUP = "<img src=x onerror=alert(1)>"
DROP_FILE_SCRIPT = """([filename, base64Content]) => {
  const bytes = Uint8Array.from(atob(base64Content), (character) => character.charCodeAt(0));
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([bytes], filename));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""

pytestmark = [
    pytest.mark.browser,
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM_PATH, reason="Chromium is not installed"),
]
expect.set_options(timeout=ASSERTION_TIMEOUT_MS)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with AppServer(tmp_path_factory.mktemp("app") / "workspace") as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH)


@pytest.fixture
def page(app, browser, tmp_path, monkeypatch):
    """Return the home page in a new browser context, with `tmp_path` as the working directory."""
    monkeypatch.chdir(tmp_path)
    errors = []

    def handle_dialog(dialog):
        if dialog.type == "confirm":
            dialog.accept()
        else:
            errors.append(dialog.message)

    def record_external_request(request):
        if not request.url.startswith((app.url, "data:")):
            errors.append(request.url)

    context = browser.new_context(viewport={"width": 1280, "height": 720})
    context.on("console", lambda message: errors.append(message.text))
    context.on("weberror", lambda web_error: errors.append(web_error.error))
    context.on("dialog", handle_dialog)
    context.on("request", record_external_request)
    page = context.new_page()
    page.goto(app.url)
    yield page
    context.close()
    assert not errors


def wait_for_report(page):
    """Wait for the job on `page`, assert that it succeeded, and return the locator of its report."""
    page.locator(".report footer, .error").wait_for(timeout=JOB_TIMEOUT_MS)
    assert not page.locator(".error").all_inner_texts()
    return page.locator(".report")


def drop_file(page, filename, content=None):
    """Drop `content`, a text or a DataFrame, on the home page as `filename`. By default, read that file."""
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    file_bytes = Path(filename).read_bytes() if content is None else content.encode()
    page.get_by_role("link", name="Your work").first.click()
    page.wait_for_load_state()
    with page.expect_navigation():
        page.evaluate(DROP_FILE_SCRIPT, [filename, base64.b64encode(file_bytes).decode()])


def select_file(page, button, path):
    """Click `button`, and select `path` in the file dialog."""
    with page.expect_file_chooser() as chooser_event:
        button.click()
    chooser_event.value.set_files(path)


def click_button(page, label):
    """Click the button with the text `label`, and wait for the next page."""
    with page.expect_navigation():
        page.locator("main .button").get_by_text(label, exact=True).click()


def download_file(page, label, role="link"):
    """Click the element with `role` and `label`, and return the path of the downloaded file."""
    with page.expect_download(timeout=ASSERTION_TIMEOUT_MS) as download_event:
        page.get_by_role(role, name=label, exact=True).first.click()
    path = Path(download_event.value.suggested_filename)
    download_event.value.save_as(path)
    return path


def download_verified_table(page, app):
    """Return the result's table, after asserting that the displayed command writes an identical CSV file."""
    wait_for_report(page)
    app_output_path = download_file(page, "CSV").resolve()
    cli_output_path = app_output_path.with_name("cli.csv")
    # The command starts with "elute", and ends with two output flags and their values.
    arguments = shlex.split(page.locator(".command pre").text_content())[1:-4]
    output_flag = "--scores" if arguments[0] == "train" else "--out"
    with chdir(app.workspace_directory):
        assert cli.run([*arguments, output_flag, str(cli_output_path)]) == 0
    assert app_output_path.read_bytes() == cli_output_path.read_bytes()
    return pd.read_csv(app_output_path)


def test_pasted_absorbances_are_converted_to_release(page, app):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("text => navigator.clipboard.writeText(text)", lab_files.ABSORBANCE_CELLS)
    page.get_by_label("Paste cells here").press("ControlOrMeta+v")
    expect(wait_for_report(page).locator("figure svg").first).to_be_visible()
    click_button(page, "Readings to release")
    page.get_by_label("Volume of medium").fill("50")
    Path("calibration.csv").write_text("Concentration (ug/mL),Absorbance\n5,0.11\n10,0.21\n20,0.41\n25,0.51\n")
    select_file(page, page.get_by_label("Add a file as Calibration"), "calibration.csv")
    expect(page.get_by_label("Calibration", exact=True)).to_contain_text("calibration.csv")
    click_button(page, "Work out release")
    expect(page.locator(".error")).to_contain_text("“Sample withdrawn”")
    page.get_by_label("Sample withdrawn").fill("5")
    page.get_by_label("Dose", exact=True).fill("2.5")
    click_button(page, "Work out release")
    # 10, 20, 30 and 40 µg/mL in 50 mL, and 5 mL of each earlier sample.
    assert download_verified_table(page, app)["Release (%)"].tolist() == pytest.approx([20, 42, 66, 92])


def test_total_and_free_drug_give_encapsulation_efficiency(page, app):
    drop_file(page, "batches.csv", "Batch,Total drug (mg),Free drug (mg),Lipid (mg)\nA,10,2,72\nB,10,5,45\n")
    click_button(page, "Readings to release")
    click_button(page, "Work out release")
    table = download_verified_table(page, app)
    assert table[["EE (%)", "LC (%)"]].to_numpy() == pytest.approx(np.array([[80, 10], [50, 10]]))


def test_fit_provides_all_downloads(page, app):
    drop_file(page, lab_files.write_published_table("nine.xlsx"))
    click_button(page, "Fit kinetic laws")
    expect(wait_for_report(page).locator("figure[data-name=fits] svg")).to_contain_text("Marketed: first-order")
    paper_table = pd.read_excel(download_file(page, "Excel"), "Paper table", engine="calamine")
    assert paper_table["First order k (1/h)"].tolist() == pytest.approx(0.1 + 0.02 * np.arange(10), rel=0.02)
    assert download_file(page, "Save PNG", "button").read_bytes().startswith(b"\x89PNG")
    assert "Marketed" in download_file(page, "Save SVG", "button").read_text(encoding="utf-8")
    assert "Straight-line fits" in download_file(page, "Report").read_text(encoding="utf-8")
    assert len(download_verified_table(page, app)) == 10 * 47


def test_compare_gives_verdict_for_each_medium(page, app):
    drop_file(page, lab_files.write_three_media("media.xlsx"))
    click_button(page, "Compare profiles")
    click_button(page, "Compare")
    assert download_verified_table(page, app)["verdict"].tolist() == ["similar", "similar", "not similar"]


def test_compare_bootstraps_variable_lots_and_excludes_marked_vessel(page, app):
    drop_file(page, lab_files.write_variable_lots("variable.xlsx"))
    click_button(page, "Compare profiles")
    click_button(page, "Compare")
    assert download_verified_table(page, app)["method"].tolist() == ["bootstrap"]
    expect(wait_for_report(page)).to_contain_text("air bubble")
    page.get_by_role("link", name="Change the settings").click()
    page.get_by_role("group", name="Curves to leave out").get_by_role("checkbox").check()
    click_button(page, "Compare")
    assert download_verified_table(page, app)["exploratory"].all()
    expect(wait_for_report(page)).to_contain_text("Left out as asked")


def test_compare_with_different_sampling_times_is_exploratory(page):
    drop_file(page, lab_files.write_stability_profiles("pull.xlsx"))
    click_button(page, "Compare profiles")
    click_button(page, "Compare")
    for text in ("6 months against Initial", "(exploratory)", "MDT (min)", "T50 (min)"):
        expect(wait_for_report(page)).to_contain_text(text)


def test_what_if_matches_predict_given_early_measurements(page, app):
    drop_file(page, "depots.csv", lab_files.simulate_depot_concentrations())
    click_button(page, "Readings to release")
    for label, entry in {"Volume of medium": "2", "Sample withdrawn": "all", "Dose": "1"}.items():
        page.get_by_label(label, exact=True).fill(entry)
    click_button(page, "Work out release")
    click_button(page, "Train a model")
    click_button(page, "Train")
    wait_for_report(page)
    model = elute.load(download_file(page, "Model"))
    click_button(page, "What if")
    page.get_by_label("Predict at").fill("7, 60")
    predicted_cells = page.locator("#prediction tr.main td")
    expect(predicted_cells).to_have_count(2)
    previous_texts = predicted_cells.all_inner_texts()
    page.get_by_label("Slider for MW").press("End")
    expect(predicted_cells).not_to_have_text(previous_texts)
    previous_texts = predicted_cells.all_inner_texts()
    for index, cell in enumerate(["1", "24", "7", "27"]):
        page.locator("[name=measurement]").nth(index).fill(cell)
    formulation = pd.DataFrame({"Batch": ["New"]})
    for name in ("MW (kDa)", "Drug fed (%)"):
        formulation[name] = float(page.get_by_label(name, exact=True).input_value())
    given = formulation.merge(pd.DataFrame({model.roles.time_column: [1, 7], "Release (%)": [24, 27]}), how="cross")
    expected = elute.predict(model, formulation, given=given, times=[7, 60])["Release (%)_pred"]
    expect(predicted_cells).to_have_text([f"{value:.1f}" for value in expected])
    expect(predicted_cells).not_to_have_text(previous_texts)
    page.wait_for_url(re.compile("measurement=27"))
    page.reload()
    expect(predicted_cells).to_have_text([f"{value:.1f}" for value in expected])
    click_button(page, "Keep this prediction")
    assert download_verified_table(page, app)["Release (%)_pred"].tolist() == pytest.approx(expected.tolist())


def test_fit_reports_too_few_points_for_complex_laws(page, app):
    drop_file(page, "colon.csv", lab_files.COLON_RELEASE_CSV)
    click_button(page, "Fit kinetic laws")
    fits = download_verified_table(page, app).set_index(["id", "law"])["status"]
    assert fits["Coated", "weibull+lag+fmax"] == "too few points"
    assert fits["Coated", "zero-order"] == "ok"


def test_corrected_role_applies_to_train_and_explain(page, app):
    drop_file(page, "runs.csv", simulate_box_behnken().rename(columns={"Size (nm)": "Z"}))
    expect(page.get_by_label("Z", exact=True)).to_contain_text("Automatic: left out")
    page.get_by_label("Z", exact=True).select_option("Measured after making")
    expect(page.locator("#inspection").get_by_role("row", name="Z measured").last).to_be_visible()
    click_button(page, "Train a model")
    click_button(page, "Train")
    for text in (
        "The descriptors help predict %EE",
        "Bayesian Gaussian process",
        "Before a batch is made, without 'Z'",
    ):
        expect(wait_for_report(page)).to_contain_text(text)
    assert download_verified_table(page, app)["validation"][0] == "New group"
    click_button(page, "Explain a model")
    expect(wait_for_report(page).get_by_role("table").first.get_by_role("row").nth(1)).to_contain_text("Lipid (mg)")


def test_model_predicts_from_directory_of_spectra(page, app):
    table, spectra = simulate_coatings()
    names = list(spectra.columns[1:7])
    Path("raman").mkdir()
    for name in names:
        spectra.iloc[::4][[spectra.columns[0], name]].to_csv(f"raman/{name}.txt", sep="\t", header=False, index=False)
    table = table[table["Medium"] == table["Medium"][0]].drop(columns="Medium")
    training_table = table[table["Coating"].isin(names[:-1])]
    # Each coating is named only in its first row, as in a sheet with merged cells.
    drop_file(
        page,
        "coatings.csv",
        training_table.assign(Coating=training_table["Coating"].mask(training_table["Coating"].duplicated())),
    )
    wait_for_report(page)
    page.get_by_text("Spectra", exact=True).first.click()
    select_file(page, page.get_by_role("button", name="Add a folder"), "raman")
    expect(page.locator("#inspection")).to_contain_text("Spectra: 5 of")
    click_button(page, "Train a model")
    click_button(page, "Train")
    wait_for_report(page)
    model = elute.load(download_file(page, "Model"))
    click_button(page, "What if")
    expected = elute.predict(model, pd.DataFrame({"Coating": names[:1]}), spectra="raman", times=[2, 8, 24])
    actual = [float(text) for text in page.locator("#prediction tr.main td").all_inner_texts()]
    assert actual == pytest.approx(expected["Release (%)_pred"].tolist(), rel=0.005)
    page.get_by_role("link", name="Predict a table").click()
    Path("new.csv").write_text(f"Coating,Simulated\n{names[-1]},yes\n")
    select_file(page, page.get_by_label("Add a file as Formulations to predict"), "new.csv")
    expect(page.get_by_label("Formulations to predict", exact=True)).to_contain_text("new.csv")
    page.get_by_label("Times", exact=True).fill("2, 8, 24")
    page.get_by_label("Spectra", exact=True).select_option("raman")
    click_button(page, "Predict")
    assert download_verified_table(page, app)["Release (%)_pred"].is_monotonic_increasing


def test_suggest_respects_goals_mixture_and_steps(page, app):
    table = simulate_blends(14).astype({"EE (%)": object, "Size (nm)": object})
    table.loc[3, ["EE (%)", "Size (nm)"]] = "gelled"
    drop_file(page, "blends.csv", table)
    click_button(page, "Train a model")
    for name in ("EE (%)", "Size (nm)"):
        page.get_by_role("group", name="What to predict").get_by_label(name).check()
    click_button(page, "Train")
    click_button(page, "Suggest runs")
    entries_by_label = {
        "EE (%) at least": 60,
        "Size (nm) at least": 80,
        "Size (nm) at most": 150,
        "Stirring (rpm) in steps of": 100,
        "Stirring (rpm) to": 1200,
    }
    for label, entry in entries_by_label.items():
        page.get_by_label(label).fill(str(entry))
    click_button(page, "Suggest runs")
    runs = download_verified_table(page, app)
    assert runs[["Lipid (%)", "Oil (%)", "Surfactant (%)"]].sum(axis=1).tolist() == pytest.approx([100] * 5)
    assert set(runs["Stirring (rpm)"]) <= set(range(400, 1300, 100))
    for text in ("EE (%) ≥ 60", "80 ≤ Size (nm) ≤ 150", "Methods", "Simulated data"):
        expect(wait_for_report(page)).to_contain_text(text)
    assert pd.read_excel(download_file(page, "Excel"), "Runs", engine="calamine")["EE (%)"].isna().all()


def test_first_batch_form_works_by_keyboard(page, app):
    page.get_by_role("link", name="Plan a first batch").press("Enter")
    page.wait_for_url(re.compile("first-batch"))
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    for entry in ("PVA (%)", "0.5", "3", "0.5", "Speed", "400", "1200"):
        page.keyboard.type(entry)
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    runs = download_verified_table(page, app)
    assert set(runs["PVA (%)"]) <= {0.5, 1, 1.5, 2, 2.5, 3}
    assert runs["Speed"].between(400, 1200).all()


def test_time_unit_is_corrected_and_markup_is_escaped(page):
    drop_file(page, f"{HTML_MARKUP}.csv", f"Time,{HTML_MARKUP}\n1,20\n2,35\n4,60\n8,85\n")
    page.get_by_label("Time unit").select_option("days")
    expect(page.locator("#inspection figure").first).to_contain_text("Time (days)")
    expect(page.get_by_role("heading", level=1).first).to_have_text(f"{HTML_MARKUP}.csv")
    click_button(page, "Fit kinetic laws")
    expect(wait_for_report(page)).to_contain_text("T50 (days)")
    expect(wait_for_report(page).get_by_role("cell", name=HTML_MARKUP).first).to_be_visible()
    assert not page.locator("main img").count()


def test_question_is_answered_with_one_click(page):
    drop_file(page, "clock.csv", "Time,Release (%)\n5:30,20\n10:00,40\n15:30,65\n30:00,90\n")
    click_button(page, "Minutes and seconds")
    expect(page.locator("#inspection figure").first).to_contain_text("Time (min)")
    expect(page.get_by_label("Time unit")).to_have_value("min")


def test_invalid_files_are_reported_and_removable(page):
    with Path("huge.csv").open("wb") as stream:
        stream.truncate(201 * 2**20)
    select_file(page, page.get_by_role("button", name="Choose files"), "huge.csv")
    expect(page.get_by_role("alert")).to_contain_text("huge.csv is larger than the limit of 200 MB")
    drop_file(page, "typo.csv", "Time (h),F1\n1,20\n2,3O\n4,60\n8,85\n")
    expect(page.locator(".error")).to_contain_text("cell B3")
    page.get_by_role("button", name="Remove").click()
    expect(page.locator(".drop-zone")).to_be_visible()
    expect(page.get_by_role("link", name="typo.csv")).to_have_count(0)
