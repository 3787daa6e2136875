"""The members of the default ensemble, with their prior weights and titles.

The prior weights are heuristics. Training adjusts them by the errors on held-out groups.
"""

from dataclasses import replace
from functools import partial

from elute.estimators.registry import ESTIMATORS
from elute.estimators.spec import EstimatorSpec
from elute.models.ensemble.member_interface import MemberSpec
from elute.models.ensemble.release_network import ReleaseNetworks
from elute.preprocessing.projection import PRINCIPAL_COMPONENTS, SpectralFeatureConfig

# The members that ``model=`` cannot select. Their names are keys in model files and JSON output.
TITLE_BY_MEMBER_NAME = {
    "bayesian": "Bayesian Gaussian process",
    "mixed-forest": "mixed forest",
    "dropout-release-networks": "release networks with dropout",
    "release-networks": "release networks without dropout",
    "pls-snv": "PLS after SNV",
    "pls-derivative": "PLS on derivatives",
}

# The members that model whole curves. Row estimators share the remaining weight.
CURVE_MEMBERS = (
    MemberSpec(
        prior_weights={"dropout-release-networks": 0.4, "release-networks": 0.05}, fit_member=ReleaseNetworks.fit
    ),
)

# The best preprocessing of a set of spectra is not known in advance, so the common ones are all members.
_PLS_STEPS_BY_NAME = {"pls": (), "pls-snv": ("snv",), "pls-derivative": ("derivative", "snv")}


def select_default_estimators(is_curve: bool, has_spectra: bool) -> list[tuple[EstimatorSpec, float]]:
    """Return each row estimator for a target of the given kind, with its prior weight."""
    mixed_forest = _build_mixed_forest_spec()
    if is_curve:
        curve_member_weight = sum(sum(member.prior_weights.values()) for member in CURVE_MEMBERS)
        return [(mixed_forest, 1 - curve_member_weight)]
    if not has_spectra:
        return [(mixed_forest, 0.7), (ESTIMATORS["gp"], 0.2), (ESTIMATORS["quadratic"], 0.1)]
    return [
        (mixed_forest, 0.125),
        (replace(ESTIMATORS["gp"], spectral_view=PRINCIPAL_COMPONENTS), 0.125),
        *((_build_pls_spec(name), 0.25) for name in _PLS_STEPS_BY_NAME),
    ]


def _build_mixed_forest_spec() -> EstimatorSpec:
    """Build the spec of a forest with equal numbers of bagged and extremely randomized trees."""
    forest = ESTIMATORS["forest"]
    return replace(
        forest,
        name="mixed-forest",
        title=TITLE_BY_MEMBER_NAME["mixed-forest"],
        create_estimator=partial(forest.create_estimator, bagged_tree_count=40, extra_tree_count=40),
        untuned_hyperparameters={"max_features": 0.45},
        spectral_view=PRINCIPAL_COMPONENTS,
        trim_fraction=0.15,
    )


def _build_pls_spec(name: str) -> EstimatorSpec:
    pls = ESTIMATORS["pls"]
    view = SpectralFeatureConfig(kind="whole", steps=_PLS_STEPS_BY_NAME[name])
    return replace(pls, name=name, title=TITLE_BY_MEMBER_NAME.get(name, pls.title), spectral_view=view)
