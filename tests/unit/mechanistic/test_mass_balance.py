"""Inference of a table's conventions for loading and for the drug-to-carrier ratio."""

import numpy as np
import pytest

from elute.mechanistic.mass_balance import LOADING_DEFINITIONS, MassBalance


@pytest.mark.parametrize("definition", LOADING_DEFINITIONS)
@pytest.mark.parametrize(("exponent", "factor"), [(1, 1.0), (-1, 1.0), (1, 0.01)])
def test_fit_recovers_conventions(definition, exponent, factor):
    rng = np.random.default_rng(0)
    efficiencies = rng.uniform(0.2, 1, 30)
    reported_ratios = (rng.uniform(0.05, 1, 30) / factor) ** exponent
    loadings = MassBalance(
        loading_definition=definition, ratio_exponent=exponent, ratio_factor=factor
    ).compute_loadings(efficiencies, reported_ratios)

    balance = MassBalance.fit(efficiencies, loadings, reported_ratios)

    assert balance.loading_definition == definition
    assert balance.ratio_exponent == exponent
    assert balance.ratio_factor == factor
    np.testing.assert_allclose(balance.compute_efficiencies(loadings, reported_ratios), efficiencies)
    assert not balance.is_consistent(efficiencies, rng.permutation(loadings), reported_ratios)
