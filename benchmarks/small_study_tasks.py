"""Small training tables with held-out rows: single real studies, and simulated experiments with a known truth."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd
from sets import DATA_DIRECTORY, DATASETS

from elute.core.typing import FloatArray

MIN_STUDY_SIZE = 5
HELD_OUT_CURVE_COUNT = 4
SCALAR_FOLD_COUNT = 4
SIMULATED_TEST_ROW_COUNT = 60
TARGET = "Response"
MICROFLUIDIC_FACTORS = ("LIPID NAME", "CHOL %", "DSPE-PEG %", "FRR", "TFR", "CHIP")

Surface = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True, kw_only=True)
class Task:
    """One split of one study of `family`. The tables hold the descriptors, `target` and, for curves, the two others."""

    family: str
    study: str
    train: pd.DataFrame
    test: pd.DataFrame
    target: str
    time: str | None = None
    curve: str | None = None

    @property
    def descriptors(self) -> list[str]:
        """The columns other than the target, the time and the curve ID."""
        return [name for name in self.train if name not in (self.target, self.time, self.curve)]

    @property
    def options(self) -> dict[str, object]:
        """The column roles, as keywords of `elute.train`."""
        roles = {"target": self.target, "time": self.time, "id": self.curve, "descriptor": self.descriptors}
        return {name: value for name, value in roles.items() if value}


def drop_constant_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` without the columns that have fewer than two values."""
    return table.loc[:, table.nunique() > 1]


def hold_out_curves(
    family: str, study: str, table: pd.DataFrame, columns: tuple[str, str, str], rng: np.random.Generator
) -> Iterator[Task]:
    """Hold out up to `HELD_OUT_CURVE_COUNT` curves in turn. `columns` are the target, the time and the curve ID."""
    target, time, curve = columns
    table = drop_constant_columns(table)
    for curve_id in rng.permutation(table[curve].unique())[:HELD_OUT_CURVE_COUNT]:
        is_test = table[curve] == curve_id
        test = table[is_test & (table[time] > 0)]
        yield Task(family=family, study=study, train=table[~is_test], test=test, target=target, time=time, curve=curve)


def hold_out_rows(
    family: str, study: str, table: pd.DataFrame, target: str, fold_count: int, rng: np.random.Generator
) -> Iterator[Task]:
    """Split the rows of `table` into `fold_count` folds. Rows with equal descriptors are in the same fold."""
    table = drop_constant_columns(table)
    run_index = table.groupby([name for name in table if name != target], dropna=False).ngroup().to_numpy()
    fold_index = rng.permutation(run_index.max() + 1)[run_index] % fold_count
    for fold in np.unique(fold_index):
        is_test = fold_index == fold
        yield Task(family=family, study=study, train=table[~is_test], test=table[is_test], target=target)


def generate_real_curve_tasks(rng: np.random.Generator) -> Iterator[Task]:
    """Yield the injectable systems and liposome formulations with enough curves, and one more liposome study."""
    for family in ("injectables", "liposomes"):
        dataset = DATASETS[family]
        for study, table in dataset.load_table().groupby(dataset.group):
            if table[dataset.curve].nunique() >= MIN_STUDY_SIZE:
                yield from hold_out_curves(
                    family, str(study), table, (dataset.target, dataset.time, dataset.curve), rng
                )
    table = pd.read_excel(DATA_DIRECTORY / "small-studies" / "liposome_curves.xlsx", engine="calamine")
    table = table.drop(columns=["Drug_Lipid_Group", "T=1"])
    for _ in range(2):
        yield from hold_out_curves("liposome study", "all", table, ("Release", "Time", "Formulation_Number"), rng)


def generate_real_scalar_tasks(rng: np.random.Generator) -> Iterator[Task]:
    """Yield the Box-Behnken design, the larger nanoparticle studies, and samples of 20 microfluidic runs."""
    table = pd.read_csv(DATA_DIRECTORY / "small-studies" / "nanoparticle_box_behnken.csv")
    for target in table.columns[4:]:
        columns = [*table.columns[1:4], target]
        yield from hold_out_rows("Box-Behnken", target, table[columns], target, len(table), rng)

    table = pd.read_csv(DATA_DIRECTORY / "nanoparticles" / "formulations.csv").drop(columns=["SMILES", "LC"])
    for study, rows in table.groupby("reference"):
        if len(rows) >= 2 * SCALAR_FOLD_COUNT:
            for target, other_target in (("EE", "particle_size"), ("particle_size", "EE")):
                family = f"nanoparticles, {target}"
                yield from hold_out_rows(family, study, rows.drop(columns=other_target), target, SCALAR_FOLD_COUNT, rng)

    table = pd.read_csv(DATA_DIRECTORY / "microfluidics" / "screening.csv")
    for sample_index, target in product(range(12), ("Size", "PDI")):
        rows = table[[*MICROFLUIDIC_FACTORS, target]].dropna().sample(220, random_state=rng)
        yield Task(
            family=f"microfluidics, {target}", study=str(sample_index), train=rows[:20], test=rows[20:], target=target
        )


def build_design(kind: str, rng: np.random.Generator) -> FloatArray:
    """Return the coded settings, from -1 to 1, of a design of the given `kind`."""
    if kind == "Box-Behnken":
        edges = [
            np.eye(3)[[first, second]].T @ signs
            for first, second in combinations(range(3), 2)
            for signs in product((-1, 1), repeat=2)
        ]
        return np.vstack([edges, np.zeros((3, 3))])
    if kind == "central composite":
        return np.vstack([list(product((-1, 1), repeat=3)), np.eye(3), -np.eye(3), np.zeros((4, 3))])
    if kind == "factorial":
        return np.array(list(product((-1.0, 0.0, 1.0), repeat=2)))
    run_count, factor_count = {"screening": (20, 7), "space-filling": (20, 4)}[kind]
    return np.array([rng.permutation(np.linspace(-1, 1, run_count)) for _ in range(factor_count)]).T


def draw_surface(shape: str, active_count: int, rng: np.random.Generator) -> Surface:
    """Draw a function of the first `active_count` coded factors, from the family `shape`."""
    slopes = rng.choice([-1, 1], active_count) * rng.uniform(0.4, 1.4, active_count)
    curvatures = np.triu(rng.normal(0, 0.7, (active_count,) * 2) * (rng.random((active_count,) * 2) < 0.5))
    center = rng.uniform(-0.6, 0.6, active_count)

    def compute_response(coded: FloatArray) -> FloatArray:
        settings = coded[:, :active_count]
        linear = settings @ slopes
        quadratic = linear + ((settings @ curvatures) * settings).sum(axis=1)
        offsets = settings - center
        return {
            "linear": linear,
            "quadratic": quadratic,
            "saturating": np.tanh(quadratic),
            "exponential": np.exp(0.6 * quadratic),
            "peak": np.exp(-((offsets * slopes) ** 2).sum(axis=1)),
            "ridge": np.exp(-2 * (offsets @ slopes) ** 2) + 0.3 * settings[:, 0],
        }[shape]

    return compute_response


DESIGN_KINDS = ("Box-Behnken", "central composite", "factorial", "screening", "space-filling")
SURFACE_SHAPES = ("linear", "quadratic", "saturating", "exponential", "peak", "ridge")


@dataclass(frozen=True, kw_only=True)
class SimulatedExperiment:
    """A `design` in coded units, and the `surface` of its first `active_count` factors, with noise of `noise_sd`."""

    design: FloatArray
    surface: Surface
    active_count: int
    noise_sd: float

    @classmethod
    def draw(cls, kind: str, shape: str, rng: np.random.Generator) -> "SimulatedExperiment":
        """Draw an experiment whose response has the mean 100 and the SD 20 over the design region."""
        design = build_design(kind, rng)
        active_count = min(design.shape[1], int(rng.integers(2, 4)))
        surface = draw_surface(shape, active_count, rng)
        reference = surface(rng.uniform(-1, 1, (2_000, design.shape[1])))
        return cls(
            design=design,
            surface=lambda coded: 100 + 20 * (surface(coded) - reference.mean()) / reference.std(),
            active_count=active_count,
            noise_sd=20 * rng.uniform(0.08, 0.35),
        )

    def measure(self, coded: FloatArray, rng: np.random.Generator) -> pd.DataFrame:
        """Return a table of the settings `coded`, in actual units from 10 to 30, with a noisy response."""
        table = pd.DataFrame(20 + 10 * coded, columns=[f"Factor {letter}" for letter in "ABCDEFG"[: coded.shape[1]]])
        return table.assign(**{TARGET: self.surface(coded) + rng.normal(0, self.noise_sd, len(coded))})


def generate_simulated_design_tasks(rng: np.random.Generator, repeat_count: int = 2) -> Iterator[Task]:
    """Yield each kind of design with each shape of surface, and random test points in the design region."""
    for kind, shape, repeat in product(DESIGN_KINDS, SURFACE_SHAPES, range(repeat_count)):
        experiment = SimulatedExperiment.draw(kind, shape, rng)
        test_settings = rng.uniform(-1, 1, (SIMULATED_TEST_ROW_COUNT, experiment.design.shape[1]))
        yield Task(
            family="simulated designs",
            study=f"{shape}, {kind}, {repeat}",
            train=experiment.measure(experiment.design, rng),
            test=experiment.measure(test_settings, rng),
            target=TARGET,
        )


def simulate_curves(kind: str, curve_count: int, rng: np.random.Generator, effects: FloatArray) -> pd.DataFrame:
    """Simulate release in percent. The rows of `effects` act on the rate, the burst and the plateau."""
    times = {"tablet": [0.5, 1, 2, 4, 6, 8, 12], "depot": [0.25, 1, 3, 7, 10, 14, 21, 28, 35, 42, 56]}[kind]
    time = np.array(times, float)
    coded = rng.uniform(-1, 1, (curve_count, effects.shape[1]))
    log_rate, log_burst, log_deficit = (effects @ coded.T + rng.normal(0, 0.1, (3, curve_count)))[..., None]
    if kind == "tablet":
        fraction = -np.expm1(-((time * np.exp(log_rate) / 4) ** (0.8 + 0.1 * log_burst)))
    else:
        burst = np.minimum(0.12 * np.exp(log_burst), 0.6)
        fraction = burst * -np.expm1(-time / 0.5) + (1 - burst) / (1 + (time * np.exp(0.6 * log_rate) / 21) ** -4)
    release = (100 - 6 * np.exp(log_deficit)) * fraction + rng.normal(0, 1.2, fraction.shape)
    table = pd.DataFrame(20 + 10 * coded, columns=[f"Factor {letter}" for letter in "ABCD"[: effects.shape[1]]])
    table = table.assign(Formulation=[f"F{index}" for index in range(curve_count)]).loc[table.index.repeat(len(time))]
    return table.assign(Time=np.tile(time, curve_count), Release=release.ravel().clip(0)).reset_index(drop=True)


def generate_simulated_curve_tasks(rng: np.random.Generator, repeat_count: int = 4) -> Iterator[Task]:
    """Yield studies of 4 to 20 matrix tablets or erodible depots, with three factors."""
    for kind, curve_count, repeat in product(("tablet", "depot"), (4, 9, 20), range(repeat_count)):
        effects = rng.normal(0, 0.5, (3, 3)) * (rng.random((3, 3)) < 0.6)
        yield Task(
            family=f"simulated {kind}s",
            study=f"{curve_count}, {repeat}",
            train=simulate_curves(kind, curve_count, rng, effects),
            test=simulate_curves(kind, 12, rng, effects),
            target="Release",
            time="Time",
            curve="Formulation",
        )


TASK_GENERATORS = {
    "real-curves": generate_real_curve_tasks,
    "simulated-curves": generate_simulated_curve_tasks,
    "real-scalars": generate_real_scalar_tasks,
    "simulated-designs": generate_simulated_design_tasks,
}
