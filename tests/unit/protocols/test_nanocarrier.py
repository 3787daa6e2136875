"""The nanocarrier protocol, on simulated formulations."""

from dataclasses import replace

import pytest

import elute
from elute.datasets.nanocarriers import EE_COLUMN, RATIO_COLUMN, simulate_nanocarriers
from elute.protocols.nanocarrier.study import MODELS


def test_protocol_rejects_too_few_studies_for_folds():
    with pytest.raises(elute.EluteError, match="4 studies in 'Study', but 5 folds"):
        elute.protocol("nanocarrier", simulate_nanocarriers(30, 4))


@pytest.mark.slow
def test_protocol_holds_out_whole_studies_and_highest_ratios(tmp_path, monkeypatch):
    # One value for each hyperparameter keeps the searches fast.
    for model_name, model in MODELS.items():
        space = {name: list(values)[:1] for name, values in model.spec.search_space.items()}
        narrow_model = replace(model, spec=replace(model.spec, search_space=space), search_method="grid")
        monkeypatch.setitem(MODELS, model_name, narrow_model)
    table = simulate_nanocarriers(40, 8)
    report_path = tmp_path / "study.html"

    study = elute.protocol("nanocarrier", table, target=EE_COLUMN, report=report_path, out=tmp_path / "study.xlsx")

    fold_rows = study.get_held_out(EE_COLUMN, "RF", "groups")
    hold_out_rows = study.get_held_out(EE_COLUMN, "RF", "hold-out")
    assert sorted([*fold_rows["row"], *hold_out_rows["row"]]) == list(table[EE_COLUMN].dropna().index)
    assert set(fold_rows["group"]).isdisjoint(hold_out_rows["group"])
    assert (fold_rows.groupby("group")["fold"].nunique() == 1).all()
    extrapolation_rows = study.get_held_out(EE_COLUMN, "physics", "extrapolation")
    assert table[RATIO_COLUMN][extrapolation_rows["row"]].min() > table[RATIO_COLUMN].quantile(0.75)
    assert {"RF", "XGB", "SVR", "MLP", "kNN", "physics"} <= {row["model"] for row in study.to_dict()["scores"]}
    assert "Response surface (simulated data)" in report_path.read_text(encoding="utf-8")
