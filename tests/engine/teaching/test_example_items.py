import numpy as np
import pytest

from csb_engine.teaching.example_items import EXAMPLE_MODELS, build_example_trials


def test_example_has_the_stated_means_and_correlated_failures():
    trials = build_example_trials()
    assert trials.equals(build_example_trials())
    means = trials.groupby("name")[["cost", "reward"]].mean()
    for name, expected in EXAMPLE_MODELS.items():
        assert tuple(means.loc[name]) == pytest.approx(expected, rel=1e-3)
    rewards = trials.pivot(index="item", columns="name", values="reward")
    assert rewards.shape == (1000, 5)
    assert np.corrcoef(rewards["nano"], rewards["mini"])[0, 1] > 0.3
    assert 0.5 < np.corrcoef(trials["reward"], trials["accepted"])[0, 1] < 0.9
