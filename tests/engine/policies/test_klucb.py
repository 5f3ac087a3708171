import numpy as np
import pytest
from reference_policies import compute_kl_upper_bound

from csb_engine.model.objective import Objective
from csb_engine.policies.builtin import klucb
from csb_engine.policies.config_builder import build_policy_config
from csb_engine.policies.kernels.kernel_types import ArmStatistics


def build_config(l):
    return build_policy_config(klucb.POLICY, ["a"], Objective(3.0, 0, (1, 5)), {"l": l}, 10_000, 0)


def generate_cases():
    rng = np.random.default_rng(0)
    for _ in range(1000):
        normalised_mean = rng.choice(
            [0, 1, rng.random(), rng.random() ** 20, 1 - rng.random() ** 20]
        )
        statistics = ArmStatistics(
            1 + 4 * float(normalised_mean), float(int(10 ** rng.uniform(0, 6))), 0.0, np.uint64(0)
        )
        yield statistics, build_config(10 ** rng.uniform(-2, 2))


def test_score_matches_bisection():
    for statistics, config in generate_cases():
        max_divergence = config.parameters[0] * config.log_horizon / statistics.pull_count
        expected = 1 + 4 * compute_kl_upper_bound((statistics.mean - 1) / 4, max_divergence)
        assert klucb.compute_score(statistics, config) == pytest.approx(expected, abs=1e-11)


def test_step_bound_limits_the_bonus_change():
    for statistics, config in generate_cases():
        bonus = klucb.compute_score(statistics, config) - statistics.mean
        max_decrease, max_increase = klucb.compute_bonus_step_bound(statistics, config, bonus)
        for added_pulls in (1, 7, 1000):
            for reward in (1, 2, 5):
                pull_count = statistics.pull_count + added_pulls
                mean = (statistics.mean * statistics.pull_count + reward * added_pulls) / pull_count
                change = (
                    klucb.compute_score(
                        ArmStatistics(mean, pull_count, 0.0, statistics.random_key), config
                    )
                    - mean
                    - bonus
                )
                assert (
                    -max_decrease * added_pulls - 1e-13
                    <= change
                    <= max_increase * added_pulls + 1e-13
                )
