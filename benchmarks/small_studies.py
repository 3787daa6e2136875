"""Accuracy, coverage, probabilities, effects and speed of the default model on one laboratory's runs.

"Ensemble" is the default for large tables, which was the default for all before the Bayesian model. The priors were
developed with the seed 100.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sets import DATA_DIRECTORY
from small_study_peers import predict_forest, predict_mean, predict_stepwise_quadratic
from small_study_tasks import (
    MICROFLUIDIC_FACTORS,
    SURFACE_SHAPES,
    TARGET,
    TASK_GENERATORS,
    SimulatedExperiment,
    Task,
    simulate_curves,
)

import elute
from elute.models.config import ModelConfig
from elute.models.training.trainer import fit_model
from elute.runtime.checkpoints import TaskRunner

DESIGN_FAMILIES = ("Box-Behnken", "simulated designs")
GIVEN_FRACTION = 0.25
CANDIDATE_COUNT = 400
SELECTED_COUNT = 5
SAMPLE_COUNT = 1_000
TIMING_REPEAT_COUNT = 3


def fit_default_model(table: pd.DataFrame, **options: object) -> elute.Model:
    """Return the model of `elute.train`, without the fits that serve only its validation."""
    model = fit_model(elute.read(table, **options), ModelConfig(), 0, TaskRunner())
    model.provenance.beats_baseline.update({target.name: True for target in model.roles.targets})
    return model


def fit_ensemble(table: pd.DataFrame, **options: object) -> elute.Model:
    """Return the default ensemble, however small `table` is."""
    with patch("elute.models.training.target_plans.compute_bayesian_weight", return_value=0.0):
        return fit_default_model(table, **options)


def score_task(task: Task) -> dict[str, object]:
    """Return each method's MAE on `task`, and the coverage of Elute's 90% intervals."""
    measured = task.test[task.target].to_numpy()
    model = fit_default_model(task.train, **task.options)
    prediction = model.predict(task.test)
    predictions = {
        "Elute": prediction[f"{task.target}_pred"],
        "Ensemble": fit_ensemble(task.train, **task.options).predict(task.test)[f"{task.target}_pred"],
        "Forest": predict_forest(task),
        "Mean": predict_mean(task),
    }
    if task.family in DESIGN_FAMILIES:
        predictions["Stepwise"] = predict_stepwise_quadratic(task)
    row = {name: np.abs(np.asarray(values) - measured).mean() for name, values in predictions.items()}
    return {"family": task.family, "study": task.study, **row, "coverage": prediction.coverage[task.target]}


def measure_accuracy(name: str, seed: int) -> pd.DataFrame:
    """Return the mean errors by family, with the geometric mean over the studies of Elute's ratio to each peer."""
    rows = [score_task(task) for task in TASK_GENERATORS[name](np.random.default_rng(seed))]
    studies = pd.DataFrame(rows).groupby(["family", "study"]).mean()
    peers = studies.columns.drop(["Elute", "coverage"])
    log_ratios = np.log(studies[peers].rdiv(studies["Elute"], axis=0)).add_prefix("ratio to ")
    counts = {
        "studies": 1,
        "worse than mean": studies["Elute"] > studies["Mean"],
        "10% worse than forest": studies["Elute"] > 1.1 * studies["Forest"],
    }
    totals = pd.DataFrame(counts, index=studies.index).groupby("family").sum()
    return studies.groupby("family").mean().join([np.exp(log_ratios.groupby("family").mean()), totals])


def measure_conditioning(seed: int) -> pd.DataFrame:
    """Score the later points of held-out curves, given those in the first `GIVEN_FRACTION` of their duration."""
    rows = []
    for name in ("real-curves", "simulated-curves"):
        for task in TASK_GENERATORS[name](np.random.default_rng(seed)):
            is_given = task.test[task.time] <= GIVEN_FRACTION * task.test[task.time].max()
            if not is_given.any():
                continue
            model = fit_default_model(task.train, **task.options)
            later = task.test[~is_given]
            forecast = model.predict(later, given=task.test[is_given])
            is_flagged = ~forecast["in_domain"] & (prior := model.predict(later))["in_domain"]
            rows.append(
                {
                    "family": task.family,
                    "MAE": forecast.scores[task.target].mae,
                    "MAE without": prior.scores[task.target].mae,
                    "coverage": forecast.coverage[task.target],
                    "flagged": is_flagged.mean(),
                }
            )
    return pd.DataFrame(rows).groupby("family").mean()


def generate_pools(rng: np.random.Generator) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Yield a family's name, 20 runs, and candidates with their measurements, whose `TARGET` should be high."""
    for shape, _ in product(SURFACE_SHAPES, range(15)):
        experiment = SimulatedExperiment.draw("space-filling", shape, rng)
        candidates = rng.uniform(-1, 1, (CANDIDATE_COUNT, experiment.design.shape[1]))
        yield f"simulated {shape}", experiment.measure(experiment.design, rng), experiment.measure(candidates, rng)
    table = pd.read_csv(DATA_DIRECTORY / "microfluidics" / "screening.csv")
    for target, _ in product(("Size", "PDI"), range(30)):
        rows = table[[*MICROFLUIDIC_FACTORS, target]].dropna().sample(20 + CANDIDATE_COUNT, random_state=rng)
        yield f"microfluidic {target}", rows[:20], rows[20:]


def measure_search(seed: int) -> pd.DataFrame:
    """Compare stated and true probabilities of the candidates that are likeliest to beat every run so far."""
    rows = []
    for family, runs, candidates in generate_pools(np.random.default_rng(seed)):
        target = runs.columns[-1]
        sign = 1 if target == TARGET else -1
        limit = (sign * runs[target]).max()
        model = fit_default_model(runs, target=target, descriptor=list(runs.columns[:-1]))
        probabilities = np.mean(sign * model.sample(candidates, SAMPLE_COUNT)[target] > limit, axis=0)
        selected = np.argsort(-probabilities)[:SELECTED_COUNT]
        rows.append(
            {
                "family": family,
                "stated": probabilities[selected].mean(),
                "true": np.mean(sign * candidates[target].to_numpy()[selected] > limit),
                "coverage": model.predict(candidates.iloc[selected]).coverage[target],
            }
        )
    table = pd.DataFrame(rows)
    simulated = table[table["family"].str.startswith("simulated")].assign(family="all simulated")
    return pd.concat([table, simulated]).groupby("family").mean()


def measure_effects(seed: int) -> pd.DataFrame:
    """Return the fraction of factors that `explain` names, in screening experiments of 20 runs and 7 factors."""
    rng = np.random.default_rng(seed)
    rows = []
    for shape, _ in product([*SURFACE_SHAPES, "noise"], range(6)):
        experiment = SimulatedExperiment.draw("screening", "linear" if shape == "noise" else shape, rng)
        table = experiment.measure(experiment.design, rng)
        if shape == "noise":
            table[TARGET] = rng.normal(100, 10, len(table))
        effects = elute.explain(fit_default_model(table, target=TARGET), table.head(1)).targets[TARGET].effects
        for index, column in enumerate(table.columns[:-1]):
            kind = "active" if index < experiment.active_count else "inert"
            rows.append(
                {
                    "factor": "pure noise" if shape == "noise" else kind,
                    "named": effects[column].kind != "no clear effect",
                }
            )
    return pd.DataFrame(rows).groupby("factor")["named"].agg(["mean", "size"])


def time_training(path: Path, source_directory: Path) -> tuple[float, float]:
    """Return the least seconds that `train` takes on `path`, in the library after a first call and as a command."""
    environment = os.environ | {"PYTHONPATH": str(source_directory)}
    script = f"import elute, timeit; print(min(timeit.repeat(lambda: elute.train({str(path)!r}), number=1, repeat=3)))"
    library_seconds = float(subprocess.check_output([sys.executable, "-c", script], env=environment))
    command_seconds = []
    for _ in range(TIMING_REPEAT_COUNT):
        start = time.perf_counter()
        subprocess.check_output([sys.executable, "-m", "elute", "train", str(path)], env=environment)
        command_seconds.append(time.perf_counter() - start)
    return library_seconds, min(command_seconds)


def measure_speed(seed: int, previous_source: Path) -> pd.DataFrame:
    """Time `train` with validation, beside the release whose ``src`` directory is `previous_source`."""
    rng = np.random.default_rng(seed)
    experiment = SimulatedExperiment.draw("space-filling", "quadratic", rng)
    tables = {
        f"{count} runs": experiment.measure(rng.uniform(-1, 1, (count, 4)), rng).rename(columns={TARGET: "Size (nm)"})
        for count in (15, 40)
    }
    tables |= {f"{count} curves": simulate_curves("tablet", count, rng, 0.5 * np.eye(3)) for count in (10, 30)}
    rows = {}
    with tempfile.TemporaryDirectory() as directory:
        for name, table in tables.items():
            path = Path(directory) / "simulated.csv"
            table.to_csv(path, index=False)
            current = np.array(time_training(path, Path(elute.__file__).parents[1]))
            rows[name] = [*current, *(np.array(time_training(path, previous_source)) / current)]
    return pd.DataFrame.from_dict(rows, "index", columns=["library s", "command s", "library ratio", "command ratio"])


def main() -> None:
    """Print the table of each part that is named on the command line."""
    measurements = {"conditioning": measure_conditioning, "search": measure_search, "effects": measure_effects}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=[*TASK_GENERATORS, *measurements, "speed"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--previous-source", type=Path, help="for speed: the src directory of the release to compare with"
    )
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part == "speed":
            table = measure_speed(
                arguments.seed, arguments.previous_source or parser.error("speed needs --previous-source")
            )
        else:
            table = (
                measurements[part](arguments.seed) if part in measurements else measure_accuracy(part, arguments.seed)
            )
        print(part, table.round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
