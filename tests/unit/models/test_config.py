"""The options that configure an ensemble."""

import pytest

import elute
from elute.models.config import ModelConfig, get_member_title
from tests.support.tables import simulate_tablets


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tune": "pooma"}, "Did you mean 'puma'"),
        ({"tune": "puma", "population": 3}, "at least 7"),
        ({"iterations": 5}, "Choose one with `tune`"),
        ({"ensemble": "weighted"}, "combines several"),
        ({"model": "auto+svr"}, "an ensemble already"),
        ({"model": "svr", "bands": 5}, "is for spectra"),
    ],
)
def test_train_refuses_inconsistent_options(options, message):
    with pytest.raises(elute.EluteError, match=message):
        elute.train(simulate_tablets(5), **options)


def test_model_accepts_titles_in_any_case():
    assert ModelConfig.from_options("Random Forest+PHYSICS_PDE").estimator_names == ("forest", "physics-pde")


@pytest.mark.parametrize(("is_curve", "has_spectra"), [(True, False), (False, False), (False, True)])
def test_default_members_have_titles_and_normalized_weights(is_curve, has_spectra):
    weight_by_name = ModelConfig().get_member_weights(is_curve, has_spectra)
    assert sum(weight_by_name.values()) == pytest.approx(1)
    assert all(get_member_title(name) != name for name in weight_by_name)
