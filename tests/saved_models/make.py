"""Save models of simulated data in the current format, with their predictions. Run once for each format version."""

from pathlib import Path

import pandas as pd

import elute
from elute.datasets.coatings import simulate_coatings
from elute.datasets.microspheres import RELEASE_COLUMN, TIME_COLUMN, simulate_microspheres
from elute.datasets.nanocarriers import RATIO_COLUMN, simulate_nanocarriers
from elute.datasets.ultrasound import POWER_COLUMN, UltrasoundSimulator
from elute.estimators.registry import ESTIMATORS
from elute.serialization.archive import FORMAT_VERSION

EFFICIENCY = "EE (%)"
LOADING = "LC (%)"
QUERY_STUDY = "S07"


def simulate_table(study_count=7):
    """Return short release curves of two formulations for each study, whose loading obeys the mass balance."""
    table = simulate_microspheres(study_count=study_count, formulations_per_study=2)
    table = table[table[TIME_COLUMN].isin([1, 7, 21, 42])]
    ratio_by_formulation = dict(zip(table["Formulation"].unique(), simulate_nanocarriers()[RATIO_COLUMN], strict=False))
    table[RATIO_COLUMN] = table["Formulation"].map(ratio_by_formulation)
    table[LOADING] = 100 / (1 + 100 / (table[RATIO_COLUMN] * table[EFFICIENCY]))
    return table


def save_ensemble_models(output_directory):
    """Write a model for each estimator and kind of target to `output_directory`, with queries and predictions."""
    table = simulate_table()
    training_table = table[table["Study"] != QUERY_STUDY]
    query_table = table[table["Study"] == QUERY_STUDY]
    _, spectra = simulate_coatings(14, point_count=40)
    spectra = spectra.set_index("Raman shift (cm-1)").T.set_axis(table["Formulation"].unique())

    query_path = output_directory / "simulated_new.csv"
    given_path = output_directory / "simulated_given.csv"
    # Only one model uses the spectra; the others ignore their columns.
    query_features = query_table.drop(columns=[RELEASE_COLUMN, EFFICIENCY, LOADING]).join(spectra, on="Formulation")
    query_features.to_csv(query_path, index=False)
    query_table.head(2).to_csv(given_path, index=False)

    options_by_name = {name: {"target": EFFICIENCY, "model": name} for name in ESTIMATORS}
    options_by_name["auto"] = {"target": [RELEASE_COLUMN, EFFICIENCY, LOADING]}
    options_by_name["implied"] = {"target": LOADING}
    options_by_name["spectra"] = {"target": EFFICIENCY, "spectra": spectra}
    # With 50 runs, the default model blends the Bayesian model and the ensemble.
    larger_table = simulate_table(study_count=26).drop(columns=[EFFICIENCY, LOADING])
    options_by_name["blend"] = {"data": larger_table[larger_table["Study"] != QUERY_STUDY], "target": RELEASE_COLUMN}
    for name, options in options_by_name.items():
        model_path = output_directory / f"{name}.elute"
        elute.train(**{"data": training_table, **options}, out=model_path)
        elute.predict(model_path, query_path, given=given_path, out=model_path.with_suffix(".csv"))


def save_pulsed_model(output_directory):
    """Write a model of pulsed release to `output_directory`, with its query and predictions."""
    model_path = output_directory / "pulsed.elute"
    query_path = output_directory / "simulated_powers.csv"
    elute.train(UltrasoundSimulator().simulate_table().iloc[::5], out=model_path)
    pd.DataFrame({POWER_COLUMN: [7.5, 12], "Simulated": "yes"}).to_csv(query_path, index=False)
    elute.predict(model_path, query_path, times=[10, 35, 120], out=model_path.with_suffix(".csv"))


def main():
    output_directory = Path(__file__).parent / f"v{FORMAT_VERSION}"
    # Fails if the directory exists, because the files of a released version must never be regenerated.
    output_directory.mkdir()
    save_ensemble_models(output_directory)
    save_pulsed_model(output_directory)


if __name__ == "__main__":
    main()
