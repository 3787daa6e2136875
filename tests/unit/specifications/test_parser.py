"""Syntax and validation of goals."""

import numpy as np
import pytest

import elute
from elute.datasets.lipid_blends import EE_COLUMN, SIZE_COLUMN, simulate_blends
from elute.datasets.microspheres import simulate_microspheres
from elute.specifications.parser import parse_goals


@pytest.fixture(scope="module")
def scalar_roles():
    return elute.read(simulate_blends(12), target=[SIZE_COLUMN, EE_COLUMN]).roles


@pytest.fixture(scope="module")
def curve_roles():
    return elute.read(simulate_microspheres(study_count=3, formulations_per_study=2)).roles


def parse_without_reference(expressions, roles):
    return parse_goals(expressions, roles, roles.targets, None)


@pytest.mark.parametrize(
    ("expressions", "expected_text"),
    [
        ("EE>=80", "EE (%) ≥ 80"),
        ("encapsulation efficiency at least 80%", "EE (%) ≥ 80"),
        ("150 nm > Size", "Size (nm) ≤ 150"),
        ("150 ≥ Size ≥ 80", "80 ≤ Size (nm) ≤ 150"),
        ("Size between 80 and 150", "80 ≤ Size (nm) ≤ 150"),
        ("Size=80..150", "80 ≤ Size (nm) ≤ 150"),
        ("max(EE)", "maximise EE (%)"),
        ("Size: minimum", "minimise Size (nm)"),
        (["Size>=80; Size<=200", "min Size", "Size<=150"], "minimise 80 ≤ Size (nm) ≤ 150"),
    ],
)
def test_parse_goals_accepts_each_syntax(expressions, expected_text, scalar_roles):
    assert [goal.text for goal in parse_without_reference(expressions, scalar_roles)] == [expected_text]


def test_parse_goals_converts_time_to_model_unit(curve_roles):
    (goal,) = parse_without_reference("20<=Release@168h<=50", curve_roles)
    assert goal.times == pytest.approx((7,))
    assert goal.limits.compute_violation(np.array([15.0, 20, 35, 52])).tolist() == [5, 0, 0, 2]


def test_parse_goals_rejects_decreasing_release(curve_roles):
    with pytest.raises(elute.EluteError, match="contradict each other"):
        parse_without_reference(["Release@1>=60", "Release@7<=40"], curve_roles)


@pytest.mark.parametrize(
    ("expressions", "expected_message"),
    [
        ("Sise<150", "names no target.*Did you mean 'Size"),
        (["EE>=80", "EE<=70"], "no room for EE"),
        (["max EE", "minimise EE"], "both to maximise and to minimise"),
        ("EE>=180", "outside 0 to 100"),
        ("EE>=0.8", "is in percent. Write 80"),
        ("__import__('os').getcwd()", "Could not read the goal"),
        ("Oil<20", "names the setting"),
        ("f2>=50", "needs a model of release curves"),
    ],
)
def test_parse_goals_rejects_invalid_goal(expressions, expected_message, scalar_roles):
    with pytest.raises(elute.EluteError, match=expected_message):
        parse_without_reference(expressions, scalar_roles)
