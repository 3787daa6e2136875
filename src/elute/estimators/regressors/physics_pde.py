"""The physics-informed network, with the diffusion equation solved by collocation."""

from functools import partial

from elute.estimators.physics_training import build_physics_spec
from elute.estimators.regressors.physics import PhysicsInformedRegressor

SPEC = build_physics_spec(
    name="physics-pde",
    title="physics-informed network by collocation",
    create_estimator=partial(PhysicsInformedRegressor, diffusion="collocation"),
)
