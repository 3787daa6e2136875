"""Every command resolves a column name by the same rules."""

import pytest

import elute
from tests.support.tables import simulate_box_behnken, simulate_tablets

pytestmark = pytest.mark.slow

SIZE = "Size (nm)"
SIZE_NAMES = ["Size", "size (nm)", "particle size"]
LIPID = "Lipid (mg)"
AMBIGUOUS_EE_MESSAGE = r"'EE' could be any of 'Curcumin EE \(%\)', 'Piperine EE \(%\)'"


@pytest.fixture(scope="module")
def table():
    table = simulate_box_behnken()
    efficiency = table.pop("%EE")
    table[SIZE] = 0.1 * table[SIZE] + table[LIPID]
    return table.assign(**{"Curcumin EE (%)": efficiency, "Piperine EE (%)": efficiency.to_numpy()[::-1]})


@pytest.fixture(scope="module")
def model(table):
    return elute.train(table, target=[SIZE, "Curcumin EE (%)", "Piperine EE (%)"], model="pls").model


@pytest.mark.parametrize("name", SIZE_NAMES)
def test_train_resolves_target(table, name):
    roles = elute.train(table, target=name, model="pls").model.roles
    assert [target.name for target in roles.targets] == [SIZE]


@pytest.mark.parametrize("name", SIZE_NAMES)
def test_explain_resolves_target(model, name):
    assert list(elute.explain(model, target=name).targets) == [SIZE]


@pytest.mark.parametrize("name", ["Release", "release (%)", "CDR"])
def test_fit_resolves_target(name):
    curves = simulate_tablets(1)
    curves["Swelling"] = curves["Release (%)"] / 2
    assert elute.fit(curves, target=name, law="higuchi").profiles.value_name == "Release (%)"


@pytest.mark.parametrize("command", [elute.design, elute.suggest])
@pytest.mark.parametrize("name", SIZE_NAMES)
def test_planning_resolves_goal_and_factor(model, command, name):
    table = command(model, goal=f"{name}<=130", factor="lipid=60..90", n=1).table
    assert f"{SIZE}_pred" in table
    assert table[LIPID].between(60, 90).all()


def test_train_rejects_ambiguous_name(table):
    with pytest.raises(elute.EluteError, match=AMBIGUOUS_EE_MESSAGE):
        elute.train(table, target="EE")


def test_explain_rejects_ambiguous_name(model):
    with pytest.raises(elute.EluteError, match=AMBIGUOUS_EE_MESSAGE):
        elute.explain(model, target="EE")


def test_fit_rejects_ambiguous_name():
    curves = simulate_tablets(1)
    curves["Release (mg)"] = curves["Release (%)"] / 2
    with pytest.raises(elute.EluteError, match="'Release' could be any of"):
        elute.fit(curves, target="Release")


@pytest.mark.parametrize("command", [elute.design, elute.suggest])
def test_planning_rejects_ambiguous_name(model, command):
    with pytest.raises(elute.EluteError, match=AMBIGUOUS_EE_MESSAGE):
        command(model, goal="EE>=70")
