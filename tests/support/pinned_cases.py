"""Calls of the public API, with fixed inputs and seeds, that the compatibility tests share.

The inputs are simulated tables stored as CSV, so that a change to a simulator changes no pinned value.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

import elute

DATA_DIRECTORY = Path(__file__).parents[1] / "compatibility" / "data"

RELEASE = "Release (%)"
EFFICIENCY = "EE (%)"
LOADING = "LE (%)"
TIME = "Time (days)"
LAST_TRAINING_STUDY = "S07"

ROW_ESTIMATORS = ("forest", "xgboost", "adaboost", "svr", "knn", "mlp", "gp", "quadratic", "pls")
PHYSICS_ESTIMATORS = ("physics", "physics-pde")
SEARCHES = ("puma", "kite", "kite-puma", "grid", "random", "bayesian")
ENSEMBLES = ("damsphere", "weighted", "puma", "kite")

# JSON objects whose keys are undocumented: field names of internal classes, or display titles of ensemble members.
UNDOCUMENTED_OBJECTS = ("roles", "mass_balance", "weights", "member_mae", "settings")


def read_table(name: str) -> pd.DataFrame:
    """Read the stored table `simulated_<name>.csv`."""
    return pd.read_csv(DATA_DIRECTORY / f"simulated_{name}.csv")


def read_training_studies() -> pd.DataFrame:
    """Read the release curves of the studies used for training."""
    table = read_table("depots")
    return table[table["Study"] <= LAST_TRAINING_STUDY]


def read_new_studies() -> pd.DataFrame:
    """Read the release curves of the studies excluded from training."""
    table = read_table("depots")
    return table[table["Study"] > LAST_TRAINING_STUDY].reset_index(drop=True)


def select_scalar_rows(curves: pd.DataFrame) -> pd.DataFrame:
    """Reduce `curves` to one row per formulation, without time and release."""
    return curves.drop(columns=[TIME, RELEASE]).drop_duplicates().reset_index(drop=True)


def read_first_week() -> pd.DataFrame:
    """Read the first seven days of the new studies' curves."""
    table = read_new_studies().drop(columns=EFFICIENCY)
    return table[table[TIME] <= 7]


def train_scalar_model(**options: Any) -> Any:
    """Train on encapsulation efficiency, passing `options` to `elute.train`."""
    return elute.train(select_scalar_rows(read_training_studies()), target=EFFICIENCY, **options)


def train_small_model(**options: Any) -> Any:
    """Train on three studies, the minimum, for `options` that make each fold expensive."""
    return elute.train(select_scalar_rows(read_training_studies()).head(6), target=EFFICIENCY, **options)


def predict_scalars_given_group() -> Any:
    """Predict one formulation of each new study, given the measured efficiency of the other."""
    rows = select_scalar_rows(read_new_studies())
    return elute.predict(run_case("train_scalars"), rows.iloc[1::2], given=rows.iloc[::2])


def read_three_tablets() -> pd.DataFrame:
    """Read three dissolution profiles of the reference product."""
    table = read_table("dissolution")
    return table.loc[table["Product"] == "Reference", ["Product", "Time (min)", "Vessel 1", "Vessel 2", "Vessel 3"]]


CASES: dict[str, Callable[[], Any]] = {
    "train_curves": lambda: elute.train(read_training_studies().drop(columns=EFFICIENCY), seed=1),
    "train_scalars": lambda: train_scalar_model(seed=2),
    "train_mass_balance": lambda: elute.train(read_table("carriers"), target=[EFFICIENCY, LOADING]),
    "train_spectra": lambda: elute.train(read_table("coatings"), spectra=read_table("spectra")),
    "train_pulsed": lambda: elute.train(read_table("pulsed"), pulse="20/20"),
    "train_curves_with_estimator": lambda: elute.train(read_training_studies(), target=RELEASE, model="forest"),
    **{f"estimator_{name}": partial(train_scalar_model, model=name) for name in ROW_ESTIMATORS},
    **{
        f"estimator_{name}": partial(train_small_model, model=name, tune="random", iterations=1, population=2)
        for name in PHYSICS_ESTIMATORS
    },
    **{
        f"tune_{name}": partial(train_small_model, model="svr", tune=name, iterations=2, population=7)
        for name in SEARCHES
    },
    **{f"ensemble_{name}": partial(train_small_model, model="svr+forest", ensemble=name) for name in ENSEMBLES},
    "predict_curves": lambda: elute.predict(run_case("train_curves"), read_new_studies()),
    "predict_whole_curve": lambda: elute.predict(
        run_case("train_curves"), read_new_studies(), level=0.8, whole_curve=True
    ),
    "predict_forecast": lambda: elute.predict(run_case("train_curves"), read_new_studies(), given=read_first_week()),
    "predict_scalars": lambda: elute.predict(run_case("train_scalars"), select_scalar_rows(read_new_studies())),
    "predict_scalars_given_group": predict_scalars_given_group,
    "predict_mass_balance": lambda: elute.predict(run_case("train_mass_balance"), read_table("carriers").head(5)),
    "predict_spectra": lambda: elute.predict(
        run_case("train_spectra"), read_table("coatings").head(12), spectra=read_table("spectra")
    ),
    "predict_pulsed": lambda: elute.predict(
        run_case("train_pulsed"), pd.DataFrame({"Power (mW/cm²)": [7.5, 12]}), times=[10, 35, 120]
    ),
    "explain_scalars": lambda: elute.explain(run_case("train_scalars")),
    "explain_curves": lambda: elute.explain(run_case("train_curves"), read_new_studies(), at=7),
    "design": lambda: elute.design(run_case("train_scalars"), goal="EE>=60", n=2),
    "suggest_scalars": lambda: elute.suggest(run_case("train_scalars"), goal="maximise EE", n=2),
    "suggest_curves": lambda: elute.suggest(
        run_case("train_curves"), goal="20<=Release@7d<=50", candidates=select_scalar_rows(read_new_studies()), n=2
    ),
    "suggest_first_batch": lambda: elute.suggest(
        factor=["PVA (%)=0.5..3", "Lipid (mg)=50..150"], target=[EFFICIENCY, RELEASE], times=[1, 4], n=6
    ),
    "inspect": lambda: elute.inspect(read_training_studies()),
    "fit": lambda: elute.fit(
        read_three_tablets(),
        law=["first-order", "korsmeyer-peppas+to60", "weibull+lag+fmax", "higuchi+burst", "crank-sphere"],
        shape="sphere",
        size="50 um",
    ),
    "fit_all_laws": lambda: elute.fit(read_three_tablets(), mean=True),
    "compare": lambda: elute.compare(read_table("dissolution"), resamples=5000, seed=3),
    "release": lambda: elute.release(
        read_table("absorbance"), calibration=read_table("calibration"), volume=50, withdrawn=2, dose=2
    ),
    "release_encapsulation": lambda: elute.release(
        pd.DataFrame({"Batch": ["A", "B"], "Total drug (mg)": [10, 12], "Free drug (mg)": [2.5, 4]}), carrier=100
    ),
    "trace": lambda: elute.trace(read_table("fluorescence")),
    "protocol_coating": lambda: elute.protocol(
        "coating",
        read_table("coatings"),
        spectra=read_table("spectra"),
        split="groups",
        iterations=1,
        population=7,
        bands=3,
    ),
    "protocol_nanocarrier": lambda: elute.protocol(
        "nanocarrier", read_table("carriers"), target=EFFICIENCY, split="groups"
    ),
    "protocol_ultrasound": lambda: elute.protocol("ultrasound", read_table("pulsed"), pulse="20/20", split="runs"),
}


@cache
def run_case(case_name: str) -> Any:
    """Return the result of `CASES[case_name]`, computed once per process."""
    return CASES[case_name]()


def iterate_json_leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield (path, leaf) for each leaf of the JSON `value`, such as ("targets.EE (%).forecasts[].mae", 1.5).

    The items of a list share one path, and so do all leaves below one of `UNDOCUMENTED_OBJECTS`.
    """
    if isinstance(value, Mapping):
        for key, child in value.items():
            child_path = f"{path}.{key}" if path else key
            if key in UNDOCUMENTED_OBJECTS and isinstance(child, Mapping):
                yield from ((child_path, leaf) for _, leaf in iterate_json_leaves(child))
            else:
                yield from iterate_json_leaves(child, child_path)
    elif isinstance(value, list) and value:
        for child in value:
            yield from iterate_json_leaves(child, f"{path}[]")
    else:
        yield path, value


def read_pins(path: Path) -> dict[str, dict[str, Any]]:
    """Read the pinned values at `path`, by case name and then by key."""
    return json.loads(path.read_text(encoding="utf-8"))


def write_pins(path: Path, pins: Mapping[str, Mapping[str, Any]]) -> None:
    """Write `pins` as JSON with one line per key, so that a diff shows which values changed."""
    blocks = []
    for case_name, values in pins.items():
        lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items()]
        blocks.append(f" {json.dumps(case_name)}: {{\n" + ",\n".join(lines) + "\n }")
    path.write_text("{\n" + ",\n".join(blocks) + "\n}\n", encoding="utf-8")
