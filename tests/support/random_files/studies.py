"""Simulated dissolution studies: the known data that a random file contains."""

from dataclasses import dataclass

import numpy as np

PRODUCT_NAME_SETS = [
    ["Reference", "Test"],
    ["Ref", "Test A", "Test B", "Test C"],
    ["RLD", "Generic"],
    ["Innovator", "Prototype A", "Prototype B"],
    ["F1", "F2", "F3", "F4", "F5"],
    ["F-01", "F-02", "F-03", "F-04"],
    ["Batch 1", "Batch 2", "Batch 3"],
    ["Lot A", "Lot B", "Lot C"],
    ["B2301", "B2302", "B2307"],
    ["Lot 23041", "Lot 23077", "Lot 24002"],
    ["Pure drug", "Physical mixture", "Solid dispersion", "Marketed"],
    ["Free drug", "Liposome", "Niosome"],
    ["HPMC 10%", "HPMC 20%", "HPMC 30%"],
    ["Pre-change", "Post-change"],
    ["Uncoated", "Film", "Gélule"],
]
# For each factor: its possible headers, and its levels with the text that identifies each.
CONDITION_SETS = [
    (["Medium", "Dissolution medium", "Media"], {"pH 1.2": "1.2", "pH 4.5": "4.5", "pH 6.8": "6.8"}),
    (["Medium", "Buffer"], {"0.1 N HCl": "HCl", "Acetate pH 4.5": "4.5", "Phosphate buffer pH 6.8": "6.8"}),
    (["Medium"], {"FaSSIF": "FaSSIF", "FeSSIF": "FeSSIF", "Water": "Water"}),
    (["Strength", "Dose strength"], {"10 mg": "10", "40 mg": "40", "80 mg": "80"}),
]
SCHEDULES = [
    ("min", [5, 10, 15, 20, 30, 45, 60]),
    ("min", [10, 20, 30, 45]),
    ("min", [15, 30, 45, 60, 90, 120]),
    ("min", [5, 15, 30, 60, 120, 240, 360]),
    ("h", [0.5, 1, 2, 4, 6, 8, 12, 24]),
    ("h", [1, 2, 3, 4, 5, 6, 7, 8]),
    ("h", [1, 4, 8, 16]),
    ("h", [0.25, 0.5, 1, 1.5, 2, 3]),
    ("days", [1, 3, 7, 14, 21, 28]),
]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """The units of one product under one condition. `percentages` has the shape (unit_count, time_count)."""

    product: str
    condition: str
    condition_key: str
    percentages: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Study:
    """Profiles with shared sampling times."""

    profiles: list[Profile]
    times: list[float]
    time_unit: str
    condition_header: str

    @property
    def unit_count(self):
        return len(self.profiles[0].percentages)

    @property
    def factors(self):
        """The attributes of `Profile` that differ between the profiles."""
        return [name for name in ("product", "condition") if len({getattr(item, name) for item in self.profiles}) > 1]


def simulate_study(rng, *, has_distinct_products):
    """Simulate Weibull curves with the generator `rng`, a `random.Random`.

    With `has_distinct_products`, there is one condition, and the rates of the products differ at least threefold. A
    file that does not name its products needs that, since nothing else distinguishes them from replicates.
    """
    names = rng.choice(PRODUCT_NAME_SETS)
    products = names[: rng.choice([1, 2, 2, 2, 3, 3, 4, 5])]
    condition_headers, key_by_level = rng.choice(CONDITION_SETS)
    has_conditions = not has_distinct_products and rng.random() < 0.3
    conditions = list(key_by_level)[: rng.choice([2, 3])] if has_conditions else [""]
    time_unit, times = rng.choice(SCHEDULES)
    unit_count = rng.choice([1, 1, 1, 2, 3, 3, 3, 4, 6, 6, 6, 12])
    relative_sd = rng.choice([0.01, 0.02, 0.04, 0.08])
    # An enteric coating in acid, or the first hours of a depot, releases about 1%.
    plateau = 1.1 if rng.random() < 0.04 else 100
    if rng.random() < 0.25:
        times = [0, *times]
    profiles = []
    for condition in conditions:
        for index, product in enumerate(products):
            time_scale = max(times) * (0.15 * 3**index if has_distinct_products else rng.uniform(0.12, 0.9))
            shape = rng.uniform(0.7, 1.4)
            amplitude = plateau * rng.uniform(0.85, 1.02)
            curves = [_simulate_curve(rng, times, time_scale, shape, amplitude, relative_sd) for _ in range(unit_count)]
            profiles.append(
                Profile(
                    product=product,
                    condition=condition,
                    condition_key=key_by_level.get(condition, ""),
                    percentages=np.array(curves),
                )
            )
    return Study(profiles=profiles, times=times, time_unit=time_unit, condition_header=rng.choice(condition_headers))


def _simulate_curve(rng, times, time_scale, shape, amplitude, relative_sd):
    unit_time_scale = time_scale * rng.lognormvariate(0, 1.5 * relative_sd)
    unit_amplitude = amplitude * rng.gauss(1, 0.015)
    return [unit_amplitude * (1 - np.exp(-((time / unit_time_scale) ** shape))) * rng.gauss(1, 0.01) for time in times]
