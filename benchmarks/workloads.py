"""Simulated workloads for every feature, in three sizes. No default was tuned on these seeds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from peers import bootstrap_f2_intervals, compute_cumulative_release, fit_release_laws, tune_forests

from elute.datasets.coatings import simulate_coatings
from elute.datasets.dissolution import (
    CALIBRATION_INTERCEPT,
    CALIBRATION_SLOPE,
    simulate_absorbance,
    simulate_dissolution,
)
from elute.datasets.lipid_blends import simulate_blends
from elute.datasets.microspheres import RELEASE_COLUMN, simulate_microspheres
from elute.datasets.nanocarriers import simulate_nanocarriers
from elute.datasets.ultrasound import UltrasoundSimulator

TRAINING_SEED = 9_000
TEST_SEED = TRAINING_SEED + 1
TEST_SIZE = 400

# The simulators generate curves in groups of these sizes.
CURVES_PER_STUDY = 4
CURVES_PER_ASSAY = 9
RUNS_PER_POWER = 9

SPECTRUM_POINT_COUNT = 1_600
NANOCARRIER_STUDY_COUNT = 12

CURVE_COUNTS = (12, 100, 1_000)
BATCH_COUNTS = (15, 40, 400)
RUN_COUNTS = (9, 27, 270)
SPECTRUM_COUNTS = (6, 16, 160)

# The laws that `fit_release_laws` also fits.
REFERENCE_LAWS = ["zero-order", "first-order", "higuchi", "korsmeyer-peppas", "weibull"]
GOALS = ["EE>=75", "80<=Size<=150"]
SMALL_SEARCH_OPTIONS = {"split": "groups", "iterations": 2, "population": 7}
RELEASE_OPTIONS = {
    "volume": 50,
    "withdrawn": 2,
    "dose": 2,
    "slope": CALIBRATION_SLOPE,
    "intercept": CALIBRATION_INTERCEPT,
}

# Values of the app's form by field name. A DataFrame is uploaded as a file.
FormValues = dict[str, object]


@dataclass(frozen=True, kw_only=True)
class Workload:
    """One task of the app with simulated inputs.

    Attributes
    ----------
    task_name
        Name of the task in the app.
    size_unit
        What `sizes` counts, such as "curves".
    sizes
        The small, typical and tenfold size.
    build_form_values
        Builds the form values for one of the `sizes`.
    run_reference
        Reference implementation, called with the path of the input file and the command's options.
    training_workload_name
        Name of the workload that trains the model which this one uses.
    simulate_test_table
        Simulates the table on which Elute's model is compared with the reference model.
    """

    task_name: str
    size_unit: str
    sizes: tuple[int, int, int]
    build_form_values: Callable[[int], FormValues]
    run_reference: Callable[..., object] | None = None
    training_workload_name: str | None = None
    simulate_test_table: Callable[[], pd.DataFrame] | None = None


def simulate_release_curves(curve_count: int, seed: int = TRAINING_SEED) -> pd.DataFrame:
    """Simulate `curve_count` release curves of microspheres from `seed`, with release as the only target."""
    return simulate_microspheres(curve_count // CURVES_PER_STUDY, seed=seed).drop(columns="EE (%)")


def simulate_absorbance_curves(curve_count: int) -> pd.DataFrame:
    """Simulate `curve_count` absorbance curves by concatenating assays with distinct formulation names."""
    assays = []
    for assay_index in range(curve_count // CURVES_PER_ASSAY):
        assay = simulate_absorbance(TRAINING_SEED + assay_index)
        assays.append(assay.assign(Formulation=assay["Formulation"] + f"{assay_index:03}"))
    return pd.concat(assays)


def simulate_lots(lot_count: int) -> pd.DataFrame:
    """Simulate the dissolution profiles of one reference product and `lot_count` test lots."""
    tables = [simulate_dissolution(TRAINING_SEED + lot_index) for lot_index in range(lot_count)]
    reference = tables[0][tables[0]["Product"] == "Reference"]
    test_lots = [
        table[table["Product"] == "Lot A"].assign(Product=f"Lot {lot_number}")
        for lot_number, table in enumerate(tables, start=1)
    ]
    return pd.concat([reference, *test_lots])


def simulate_traces(run_count: int, *, raw: bool = False) -> pd.DataFrame:
    """Simulate `run_count` ultrasound runs at 6 to 10 mW/cm²: fluorescence if `raw`, otherwise fraction released."""
    powers = tuple(np.linspace(6, 10, run_count // RUNS_PER_POWER).round(2))
    return UltrasoundSimulator().simulate_table(powers, TRAINING_SEED, raw=raw)


def build_coating_form(coating_count: int) -> FormValues:
    """Build form values with the release table and the spectra of `coating_count` coatings."""
    release_table, spectra = simulate_coatings(coating_count, SPECTRUM_POINT_COUNT, TRAINING_SEED)
    return {"FILE": release_table, "spectra": spectra}


def build_batch_form(batch_count: int) -> FormValues:
    """Build form values with `batch_count` batches and their two scalar targets."""
    return {"FILE": simulate_blends(batch_count, TRAINING_SEED), "target": ["EE (%)", "Size (nm)"]}


WORKLOADS: dict[str, Workload] = {
    "inspect": Workload(
        task_name="inspect",
        size_unit="curves",
        sizes=CURVE_COUNTS,
        build_form_values=lambda size: {"FILE": simulate_release_curves(size)},
    ),
    "release": Workload(
        task_name="release",
        size_unit="curves",
        sizes=(9, 90, 900),
        build_form_values=lambda size: {"FILE": simulate_absorbance_curves(size), **RELEASE_OPTIONS},
        run_reference=compute_cumulative_release,
    ),
    "fit, five laws": Workload(
        task_name="fit",
        size_unit="curves",
        sizes=CURVE_COUNTS,
        build_form_values=lambda size: {"FILE": simulate_release_curves(size), "law": REFERENCE_LAWS},
        run_reference=fit_release_laws,
    ),
    "fit, all laws": Workload(
        task_name="fit",
        size_unit="curves",
        sizes=CURVE_COUNTS,
        build_form_values=lambda size: {"FILE": simulate_release_curves(size)},
    ),
    "compare": Workload(
        task_name="compare",
        size_unit="lots",
        sizes=(1, 4, 40),
        build_form_values=lambda size: {"FILE": simulate_lots(size)},
        run_reference=bootstrap_f2_intervals,
    ),
    "trace": Workload(
        task_name="trace",
        size_unit="runs",
        sizes=RUN_COUNTS,
        build_form_values=lambda size: {"FILE": simulate_traces(size, raw=True)},
    ),
    "train, curves": Workload(
        task_name="train",
        size_unit="curves",
        sizes=CURVE_COUNTS,
        build_form_values=lambda size: {"FILE": simulate_release_curves(size), "target": RELEASE_COLUMN},
        run_reference=tune_forests,
        simulate_test_table=lambda: simulate_release_curves(TEST_SIZE, TEST_SEED),
    ),
    "train, batches": Workload(
        task_name="train",
        size_unit="batches",
        sizes=BATCH_COUNTS,
        build_form_values=build_batch_form,
        run_reference=tune_forests,
        simulate_test_table=lambda: simulate_blends(TEST_SIZE, TEST_SEED),
    ),
    "train, spectra": Workload(
        task_name="train", size_unit="spectra", sizes=SPECTRUM_COUNTS, build_form_values=build_coating_form
    ),
    "train, pulsed": Workload(
        task_name="train",
        size_unit="runs",
        sizes=RUN_COUNTS,
        build_form_values=lambda size: {"FILE": simulate_traces(size)},
    ),
    "predict": Workload(
        task_name="predict",
        size_unit="curves",
        sizes=CURVE_COUNTS,
        build_form_values=lambda size: {"FILE": simulate_release_curves(size, TEST_SEED)},
        training_workload_name="train, curves",
    ),
    "explain": Workload(
        task_name="explain",
        size_unit="curves",
        sizes=CURVE_COUNTS,
        build_form_values=lambda _: {},
        training_workload_name="train, curves",
    ),
    "design": Workload(
        task_name="design",
        size_unit="batches",
        sizes=BATCH_COUNTS,
        build_form_values=lambda _: {"goal": GOALS},
        training_workload_name="train, batches",
    ),
    "suggest": Workload(
        task_name="suggest",
        size_unit="batches",
        sizes=BATCH_COUNTS,
        build_form_values=lambda _: {"goal": GOALS},
        training_workload_name="train, batches",
    ),
    "study, coating": Workload(
        task_name="coating",
        size_unit="spectra",
        sizes=SPECTRUM_COUNTS,
        build_form_values=lambda size: build_coating_form(size) | SMALL_SEARCH_OPTIONS,
    ),
    "study, nanocarrier": Workload(
        task_name="nanocarrier",
        size_unit="rows",
        sizes=(30, 59, 590),
        build_form_values=lambda size: {
            "FILE": simulate_nanocarriers(size, NANOCARRIER_STUDY_COUNT, TRAINING_SEED),
            "split": "groups",
        },
    ),
    "study, ultrasound": Workload(
        task_name="ultrasound",
        size_unit="runs",
        sizes=RUN_COUNTS,
        build_form_values=lambda size: {"FILE": simulate_traces(size), "split": "runs"},
    ),
}
