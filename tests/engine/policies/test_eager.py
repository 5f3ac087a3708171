"""The bonus step bound that round skipping relies on for ``eager``."""

import numpy as np
from factories import create_small_experiment

from csb_engine.policies.builtin.eager import compute_bonus_step_bound, compute_score
from csb_engine.policies.kernels.kernel_types import ArmStatistics
from csb_engine.simulation.plan import SimulationPlan


def compute_bonus_and_step_bound(rewards, config):
    mean = rewards.mean()
    statistics = ArmStatistics(
        mean, float(len(rewards)), ((rewards - mean) ** 2).sum(), np.uint64(0)
    )
    bonus = compute_score(statistics, config) - mean
    return bonus, *compute_bonus_step_bound(statistics, config, bonus)


def generate_rewards(rng, low, high):
    """Return constant and two-valued segments, since abrupt changes move the bonus fastest."""
    segments = []
    for _ in range(4):
        levels = rng.choice([low, high, high, rng.uniform(low, high)], rng.integers(1, 3))
        segments.append(rng.choice(levels, rng.choice([1, 2, 5, 30, 150])))
    return np.concatenate(segments)


def test_step_bound_limits_the_bonus_change_between_any_two_pulls():
    rng, plan = np.random.default_rng(0), SimulationPlan(create_small_experiment())
    for _ in range(300):
        low, span = rng.uniform(-5, 5), 10 ** rng.uniform(-1, 2)
        config = plan.build_problem(plan.resolved_settings[0]).config._replace(
            horizon=10 ** rng.uniform(1, 9),
            max_action_size=int(rng.integers(1, 4)),
            parameters=(10 ** rng.uniform(-2, 2),),
            min_reward=low,
            max_reward=low + span,
            reward_span=span,
        )
        rewards = generate_rewards(rng, config.min_reward, config.max_reward)
        rows = [
            compute_bonus_and_step_bound(rewards[: end + 1], config) for end in range(len(rewards))
        ]
        bonus, max_decrease, max_increase = np.transpose(rows)
        start, end = np.triu_indices(len(rewards), 1)
        change = (bonus[end] - bonus[start]) / (end - start)
        assert (change >= -max_decrease[start] - 1e-12 * span).all()
        assert (change <= max_increase[start] + 1e-12 * span).all()
