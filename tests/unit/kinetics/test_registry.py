"""Names of laws, and the default selection."""

import pytest

import elute
from elute.kinetics.registry import DEFAULT_LAWS, parse_law, parse_laws


def test_default_laws_include_forty_ddsolver_models():
    other_families = ("two-phase", "reciprocal", "crank")
    ddsolver_laws = [law for law in DEFAULT_LAWS if not law.name.startswith(other_families) and not law.is_early_only]
    assert len(ddsolver_laws) == 40


def test_parse_laws_normalizes_names_and_drops_duplicates():
    laws = parse_laws(["Weibull+Plateau+Tlag, power law", "weibull+lag+fmax"])
    assert [law.name for law in laws] == ["weibull+lag+fmax", "korsmeyer-peppas"]


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [("wiebull", "Did you mean 'weibull'"), ("quadratic+burst", "'quadratic' has no switch 'burst'")],
)
def test_parse_law_rejects_invalid_name(name, expected_message):
    with pytest.raises(elute.EluteError, match=expected_message):
        parse_law(name)
