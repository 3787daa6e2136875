"""Tests that a report says what it leaves out."""

import pandas as pd

import elute
from elute.report.builders import profile_tables
from elute.report.figures.planning import make_layout_figures
from elute.report.registry import build_report


def test_release_report_states_omitted_profiles(monkeypatch):
    monkeypatch.setattr(profile_tables, "MAX_WORKBOOK_PROFILES", 3)
    rows = [(f"F{number}", time, time + number) for number in range(1, 27) for time in (1, 2)]
    table = pd.DataFrame(rows, columns=["Formulation", "Time (h)", "Conc (µg/mL)"])
    report = build_report(elute.release(table, volume=10, withdrawn=0))
    assert "The first 24 of 26 profiles are shown." in [section.footnote for section in report.sections]
    assert report.sheets()["Summary"].columns[-1] == "The first 3 of 26 profiles are shown."


def test_layout_figure_states_only_actual_omission():
    settings = pd.DataFrame({name: [0, 1] for name in "ABCDE"})
    assert make_layout_figures(settings)[0].caption.endswith("The first 4 of 5 factors are shown.")
    assert "first" not in make_layout_figures(settings.iloc[:, :4])[0].caption
