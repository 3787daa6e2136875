"""Tests of the kinds of table that the commands with a model accept."""

import numpy as np
import pandas as pd
import pytest

import elute

pytestmark = pytest.mark.slow

HOURS = [1, 2, 4, 8, 24]
TABLE = pd.DataFrame(
    [
        (f"B{index}", polymer, hours, 100 * (1 - np.exp(-hours / polymer)))
        for index, polymer in enumerate([2.0, 3.0, 4.5, 6.0, 8.0, 11.0])
        for hours in HOURS
    ],
    columns=["Batch", "Polymer (%)", "Time (h)", "Release (%)"],
)
QUERY = pd.DataFrame({"Batch": "New", "Polymer (%)": 5.0, "Time (h)": HOURS})
GIVEN = pd.DataFrame({"Batch": "New", "Time (h)": [1, 2, 4], "Release (%)": [25.0, 42.0, 66.0]})
GOAL = "Release@4h>=50"
WRONG_TYPES = [{"Time": [1, 2]}, np.ones((3, 2)), [1.5, 2.5]]


@pytest.fixture(scope="module")
def model():
    return elute.train(TABLE, model="knn").model


def test_train_reads_id_and_time_index(model):
    indexed_model = elute.train(TABLE.set_index(["Batch", "Time (h)"]), model="knn").model
    pd.testing.assert_frame_equal(elute.predict(indexed_model, QUERY).table, elute.predict(model, QUERY).table)


def test_predict_reads_id_and_time_index(model):
    actual = elute.predict(model, QUERY.set_index(["Batch", "Time (h)"])).table
    expected = elute.predict(model, QUERY).table
    pd.testing.assert_frame_equal(actual, expected, check_like=True)


@pytest.mark.parametrize(
    "given",
    [
        GIVEN.set_index(["Batch", "Time (h)"])["Release (%)"],
        GIVEN.pivot(index="Time (h)", columns="Batch", values="Release (%)"),
        pd.Series([25.0, 42.0, 66.0], pd.to_timedelta([60, 120, 240], unit="min"), name="New"),
        pd.Series([25.0, 42.0, 66.0], pd.Index([1, 2, 4], name="Time (h)"), name="New"),
    ],
)
def test_predict_conditions_on_indexed_curve(model, given):
    expected = elute.predict(model, QUERY, given=GIVEN).table
    pd.testing.assert_frame_equal(elute.predict(model, QUERY, given=given).table, expected)


def test_predict_rejects_index_without_time_unit(model):
    with pytest.raises(elute.EluteError, match=r"no column 'Time \(h\)'"):
        elute.predict(model, QUERY, given=pd.Series([25.0, 42.0, 66.0], [1, 2, 4], name="New"))


def test_predict_converts_file_times_to_model_unit(model, tmp_path):
    path = tmp_path / "query.csv"
    QUERY.drop(columns="Time (h)").assign(Time=np.multiply(HOURS, 60)).to_csv(path, index=False)
    actual = elute.predict(model, elute.FileSource(path, time_unit="min"))["Release (%)_pred"]
    assert actual.tolist() == pytest.approx(elute.predict(model, QUERY)["Release (%)_pred"].tolist())


@pytest.mark.parametrize("parameter", ["candidates", "pending", "given"])
def test_suggest_accepts_dataset(model, parameter):
    table = TABLE.assign(Batch="N" + TABLE["Batch"], **{"Polymer (%)": TABLE["Polymer (%)"] + 0.25})
    expected = elute.suggest(model, goal=GOAL, n=2, **{parameter: table}).table
    actual = elute.suggest(model, goal=GOAL, n=2, **{parameter: elute.read(table)}).table
    assert actual["Polymer (%)"].tolist() == expected["Polymer (%)"].tolist()


@pytest.mark.parametrize("command", [elute.design, elute.suggest])
@pytest.mark.parametrize(
    ("reference", "expected_message"),
    [
        (pd.DataFrame({"When": [1, 2, 4], "Release (%)": [20, 40, 60]}), "has no column of times"),
        (pd.DataFrame({"Time (h)": [1, 2, 4], "Absorbance": [0.2, 0.4, 0.6]}), "not cumulative release"),
        (pd.DataFrame({"Time (h)": [1, 2, 4], "Note": ["a", "b", "c"]}), "no single column of release"),
    ],
)
def test_reference_error_advises_only_available_options(model, command, reference, expected_message):
    with pytest.raises(elute.EluteError, match=expected_message) as error_info:
        command(model, goal="f2>=50", reference=reference)
    assert error_info.value.parameters == ("reference",)


@pytest.mark.parametrize("data", WRONG_TYPES, ids=repr)
def test_model_commands_reject_table_of_wrong_type(model, data):
    calls = [
        lambda: elute.predict(model, data),
        lambda: elute.predict(model, QUERY, given=data),
        lambda: model.sample(data, 2),
        lambda: elute.explain(model, data),
        lambda: elute.design(model, goal=GOAL, given=data),
        lambda: elute.design(model, goal="f2>=50", reference=data),
        lambda: elute.suggest(model, goal=GOAL, candidates=data),
        lambda: elute.suggest(model, goal=GOAL, pending=data),
        lambda: elute.protocol("coating", data),
        lambda: elute.protocol("ultrasound", data),
        lambda: elute.release(GIVEN, calibration=data),
        lambda: elute.trace(GIVEN, triton=data),
        lambda: elute.trace(GIVEN, layout=data),
    ]
    for call in calls:
        with pytest.raises(elute.EluteError, match="A table must be"):
            call()
