"""The text summary, the notebook display and the figures of a result."""

import re

import pandas as pd
import pytest

import elute
from elute.datasets.dissolution import simulate_dissolution
from tests.support.cli import HTML_INJECTION
from tests.support.model_files import SAVED_MODELS_DIRECTORY


@pytest.fixture(scope="module")
def similarity():
    return elute.compare(simulate_dissolution().replace({"Lot B": HTML_INJECTION}))


def test_repr_leads_with_verdict_and_f2(similarity):
    lines = repr(similarity).splitlines()
    assert lines[0].startswith("[Simulated data] Lot A against Reference: similar")
    assert f"f2 = {similarity['f2'][0]:.2f}" in lines[0]
    assert len(lines) <= 8


def test_html_escapes_names_and_draws_no_figure(similarity):
    html = similarity._repr_html_()
    assert "&lt;img" in html
    assert "<img" not in html
    assert "<svg" not in html


def test_html_styles_are_scoped(similarity):
    stylesheet = re.search(r"<style>(.*)</style>", similarity._repr_html_(), re.DOTALL)[1]
    stylesheet = re.sub(r"/\*.*?\*/", "", stylesheet, flags=re.DOTALL)
    for selector in re.findall(r"([^{}]+)\{", stylesheet):
        assert selector.strip().startswith(".elute-result")


def test_figures_are_indexed_by_position_and_name(similarity):
    figures = similarity.plot()
    assert figures.names == ["1-profiles", "2-profiles"]
    assert figures["2-profiles"] is figures[1]
    assert "layer" in figures[0].spec
    with pytest.raises(KeyError, match="Did you mean '1-profiles'"):
        figures["1-profile"]


@pytest.mark.slow
def test_figures_display_and_save(similarity, tmp_path):
    figures = similarity.plot()
    assert figures[0]._repr_svg_().startswith("<svg")
    assert figures._repr_html_().count("<img") == 2
    assert set(figures.save(tmp_path / "figures")) == set((tmp_path / "figures").iterdir())
    figures[0].save(tmp_path / "first.png")
    assert (tmp_path / "first.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(elute.EluteError, match=r"\.svg or \.png"):
        figures[0].save(tmp_path / "first.csv")


def test_title_names_dataframe_in_lower_case():
    curve = pd.DataFrame({"Time (h)": [1, 2, 4, 8], "Release (%)": [20, 36, 59, 83]})
    assert "Release kinetics of the table" in elute.fit(curve, law="first-order")._repr_html_()


@pytest.mark.slow
def test_design_repr_gives_best_settings_and_probability():
    design = elute.design(SAVED_MODELS_DIRECTORY / "v1" / "quadratic.elute", goal="EE>=60")
    most_influential = design.ranges.iloc[0]
    assert "has a probability of" in repr(design)
    assert f"Best settings: {most_influential['factor']} = " in repr(design)
