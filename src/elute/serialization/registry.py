"""The registry of every component that a model file may contain."""

from elute.estimators.registry import discover_predictor_codecs
from elute.serialization.codec import CodecRegistry
from elute.serialization.codecs import (
    bayesian,
    data,
    ensemble,
    estimators,
    forecasting,
    mechanistic,
    preprocessing,
    pulsed,
    uncertainty,
)

REGISTRY = CodecRegistry(
    [
        *data.CODECS,
        *preprocessing.CODECS,
        *mechanistic.CODECS,
        *estimators.CODECS,
        *ensemble.CODECS,
        *uncertainty.CODECS,
        *forecasting.CODECS,
        *bayesian.CODECS,
        *pulsed.CODECS,
    ],
    discover_codecs=discover_predictor_codecs,
)
