"""The what-if page. It predicts in the server itself, since a worker might be busy."""

from typing import Any

from fastapi import APIRouter, Response

from elute.core.exceptions import EluteError
from elute.report.figures.prediction import make_prediction_figures
from elute.report.renderers.workbook import render_table
from elute.web.forms import list_inputs
from elute.web.items import Entries
from elute.web.model_summary import load_model_summary
from elute.web.pages import TASKS, WHAT_IF
from elute.web.routes.site import CurrentSite, RequestEntries, Site
from elute.web.what_if import FORMULATION_NAME, Scenario

router = APIRouter()
# Heuristic: a longer menu of training formulations is slow to render and of no use to pick from.
MAX_START_FORMULATIONS = 500


def _build_scenario(site: Site, entries: Entries) -> Scenario:
    """Build the scenario that `entries` describe."""
    model_item = site.workspace[entries.get("MODEL", [""])[0]]
    return Scenario.from_entries(load_model_summary(model_item, site.workspace), entries)


def _build_prediction_context(site: Site, entries: Entries) -> dict[str, Any]:
    """Return the template variables of the prediction for `entries`, or of its error."""
    scenario = None
    try:
        scenario = _build_scenario(site, entries)
        prediction = scenario.predict()
    except EluteError as error:
        return {"scenario": scenario, "prediction": None, "message": str(error)}
    return {
        "scenario": scenario,
        "prediction": prediction,
        "figures": make_prediction_figures(prediction, include_training_range=True),
    }


@router.get("/tasks/what-if")
def show_what_if(site: CurrentSite, entries: RequestEntries) -> Response:
    """Show the page for the model in `entries`, by default the newest."""
    models = list_inputs("model", site.workspace)
    if not models:
        return site.render_page("what_if", task=WHAT_IF, models=models)
    entries = {"MODEL": list(models)[:1]} | entries
    context: dict[str, Any] = {
        "models": models,
        "selected_model": entries["MODEL"][0],
        "max_start_formulations": MAX_START_FORMULATIONS,
    }
    return site.render_page("what_if", task=WHAT_IF, **context, **_build_prediction_context(site, entries))


@router.get("/tasks/what-if/prediction")
def show_prediction(site: CurrentSite, entries: RequestEntries) -> Response:
    """Render only the prediction, for the page to replace as `entries` change."""
    return site.render_page("what_if_prediction", **_build_prediction_context(site, entries))


@router.post("/tasks/what-if")
def save_prediction(site: CurrentSite, entries: RequestEntries) -> Response:
    """Run the scenario in `entries` as an ordinary prediction, with its files and its command."""
    scenario = _build_scenario(site, entries)
    scenario.predict()  # Raises for an invalid scenario before any file is stored.
    prediction_entries = {"MODEL": entries["MODEL"]}
    for field_name, name, table in (
        ("FILE", f"{FORMULATION_NAME}.xlsx", scenario.build_formulation_table()),
        ("given", f"{FORMULATION_NAME}, measured.xlsx", scenario.build_given_table()),
    ):
        if table is not None:
            prediction_entries[field_name] = [
                site.inspect_upload(site.workspace.add_upload(name, render_table(table, name)), {}).key
            ]
    return site.redirect_to(site.start_task(TASKS["predict"], prediction_entries | scenario.predict_entries).key)
