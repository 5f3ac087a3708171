"""Reference implementations of the policies, without round skipping or any engine logic.

Each takes ``reward_sequences[arm][j]``, the reward of an arm's j-th pull, and yields the arms of
each round.
"""

import math
from fractions import Fraction
from functools import cache, wraps
from itertools import combinations

from csb_engine.model.objective import ReferenceArm

CHECK_END_PULL_COUNTS = {digits << shift for digits in range(16) for shift in range(20)}


def sort_actions_by_cost(costs, max_arms):
    exact_costs = [Fraction(str(cost)) for cost in costs]
    actions = [s for size in range(max_arms) for s in combinations(range(len(costs)), size + 1)]
    return sorted(actions, key=lambda s: (sum(exact_costs[arm] for arm in s) / len(s), len(s), s))


@cache
def compute_kl_upper_bound(p, max_divergence):
    """Return the highest q with kl(p, q) ≤ ``max_divergence``, by bisection."""
    low, high = p, 1.0
    while low < (q := (low + high) / 2) < high:
        kl = sum(a * math.log(a / b) for a, b in ((p, q), (1 - p, 1 - q)) if a > 0)
        low, high = (q, high) if kl <= max_divergence else (low, q)
    return low


def cache_until_next_pull(method):
    """Memoise ``method(self, arm)``, whose result must depend only on the rewards of ``arm``."""

    @wraps(method)
    def get_cached_value(self, arm):
        key = method, arm, len(self.observed_rewards[arm])
        if key not in self.cached_values:
            self.cached_values[key] = method(self, arm)
        return self.cached_values[key]

    return get_cached_value


class ReferencePolicy:
    def __init__(self, experiment, reward_sequences):
        self.arms = sorted(experiment.arms, key=lambda arm: arm.name)
        (sweep,) = experiment.sweeps
        self.policy, self.max_arms, self.l = sweep.policy[0], sweep.max_arms[0], sweep.l[0]
        self.horizon = experiment.horizon
        self.threshold_fraction = 1 - experiment.subsidy
        self.threshold_rule = experiment.threshold
        self.min_reward = min(arm.histogram.rewards[0] for arm in self.arms)
        self.max_reward = max(arm.histogram.rewards[-1] for arm in self.arms)
        self.reward_span = self.max_reward - self.min_reward
        self.tolerance = 1e-12 * min(
            self.reward_span, max(arm.histogram.magnitude for arm in self.arms)
        )
        self.costs = [arm.cost for arm in self.arms]
        self.arms_by_cost = [arm for (arm,) in sort_actions_by_cost(self.costs, 1)]
        self.reward_sequences, self.observed_rewards = reward_sequences, [[] for _ in self.arms]
        self.check_action, self.cached_values = (), {}
        self.arm_indices = range(len(self.arms))
        if self.threshold_rule == "average":
            self.threshold_rule = sum(arm.mean for arm in self.arms) / len(self.arms)
        self.is_threshold_known = isinstance(self.threshold_rule, float)
        if isinstance(self.threshold_rule, ReferenceArm):
            self.reference_arm = [arm.name for arm in self.arms].index(self.threshold_rule.name)

    def pull_arms(self, *arms):
        for arm in arms:
            self.observed_rewards[arm].append(
                self.reward_sequences[arm][len(self.observed_rewards[arm])]
            )
        return arms

    @cache_until_next_pull
    def compute_mean(self, arm):
        return math.fsum(self.observed_rewards[arm]) / len(self.observed_rewards[arm])

    @cache_until_next_pull
    def compute_bonus(self, arm):
        pull_count, log_term = len(self.observed_rewards[arm]), math.log(self.horizon)
        if self.policy == "ucb":
            return math.sqrt(self.l * self.reward_span * log_term / (2 * pull_count))
        if self.policy == "hoeffding":
            return self.reward_span * math.sqrt(self.l * log_term / (2 * pull_count))
        if self.policy == "etc":
            return self.reward_span * math.sqrt(2 * log_term / pull_count)
        if self.policy == "greedy" or self.reward_span == 0:
            return 0.0
        mean = self.compute_mean(arm)
        if self.policy == "klucb":
            p = (mean - self.min_reward) / self.reward_span
            return self.reward_span * (
                compute_kl_upper_bound(p, self.l * log_term / pull_count) - p
            )
        variance = sum(
            (x - mean) ** 2 for x in self.observed_rewards[arm] + 3 * [self.max_reward]
        ) / (pull_count + 3)
        action_size = 1 if self.max_arms == "mix" else min(self.max_arms, len(self.arms))
        exploration = math.log(
            2 + self.horizon / (20 * len(self.arms) * action_size * math.sqrt(pull_count))
        )
        return math.sqrt(2 * self.l * variance * exploration / pull_count)

    def apply_subsidy(self, mean):
        return mean - (1 - self.threshold_fraction) * abs(mean)

    def compute_threshold(self, bounds):
        if self.is_threshold_known:
            return self.threshold_rule
        return self.apply_subsidy(
            max(bounds) if self.threshold_rule == "best" else bounds[self.reference_arm]
        )

    def compute_scores_and_threshold(self):
        scores = [self.compute_mean(arm) + self.compute_bonus(arm) for arm in self.arm_indices]
        if not self.is_threshold_known:
            scores = [min(score, self.max_reward) for score in scores]
        if self.policy not in ("etc", "eager"):
            return scores, self.compute_threshold(scores)
        return scores, self.compute_threshold(
            [
                max(self.compute_mean(a) - self.compute_bonus(a), self.min_reward)
                for a in self.arm_indices
            ]
        )

    def find_first_feasible(self, actions, scores, threshold):
        for action in actions:
            if sum(scores[arm] for arm in action) / len(action) >= threshold - self.tolerance:
                return action
        return next(
            (arm,) for arm in self.arms_by_cost if scores[arm] >= max(scores) - self.tolerance
        )

    def find_cheapest_mixture(self, scores, threshold):
        """Return the cost and the arms of the cheapest feasible single arm or pair."""
        (single_arm,) = self.find_first_feasible(
            [(arm,) for arm in self.arms_by_cost], scores, threshold
        )
        best = self.costs[single_arm], (single_arm,)
        for pair in combinations(self.arm_indices, 2):
            low_score_arm, high_score_arm = sorted(pair, key=scores.__getitem__)
            if (
                scores[low_score_arm] < threshold - self.tolerance
                and scores[high_score_arm] > threshold + self.tolerance
            ):
                mixture_weight = (threshold - scores[low_score_arm]) / (
                    scores[high_score_arm] - scores[low_score_arm]
                )
                cost = (1 - mixture_weight) * self.costs[
                    low_score_arm
                ] + mixture_weight * self.costs[high_score_arm]
                if cost < best[0] * (1 - 1e-13):
                    best = cost, pair
        return best

    def run_index_policy(self):
        exploration_cycles = 1
        if self.policy == "etc":
            exploration_cycles = 5 * next(
                c
                for c in range(1, self.horizon + 1)
                if c**3 * len(self.arms) ** 2 >= self.horizon**2
            )
        for _ in range(exploration_cycles):
            for arm in self.arm_indices:
                yield self.pull_arms(arm)
        actions = sort_actions_by_cost(self.costs, self.max_arms)
        while True:
            scores, threshold = self.compute_scores_and_threshold()
            action = self.find_first_feasible(actions, scores, threshold)
            mean_score = sum(scores[arm] for arm in action) / len(action)
            yield self.pull_arms(*self.select_check_action(action, mean_score, scores) or action)

    def select_check_action(self, action, mean_score, scores):
        """Return the action that eager plays in place of ``action`` as a threshold check, or ()."""
        if (
            self.check_action
            and len(self.observed_rewards[self.check_action[0]]) not in CHECK_END_PULL_COUNTS
        ):
            return self.check_action
        self.check_action = ()
        if self.policy == "eager" and not self.is_threshold_known:
            threshold_arms = (
                self.arm_indices if self.threshold_rule == "best" else [self.reference_arm]
            )
            other_arms = [arm for arm in threshold_arms if arm not in action]
            max_estimate = max((scores[arm] for arm in other_arms), default=0)
            for arm in [arm for arm in other_arms if scores[arm] >= max_estimate - self.tolerance][
                :1
            ]:
                max_pull_count = min(
                    3 * self.horizon ** (2 / 3), *(len(self.observed_rewards[a]) for a in action)
                )
                if (
                    mean_score < self.apply_subsidy(max_estimate) - self.tolerance
                    and len(self.observed_rewards[arm]) < max_pull_count
                ):
                    self.check_action = (arm,)
        return self.check_action

    def compute_phase_parameters(self, phase):
        product = self.horizon * 4.0**-phase
        log_term = math.log(product) if product > 1 else 1
        pull_count = math.ceil(2 * log_term * 4.0**phase)
        return pull_count, self.reward_span * math.sqrt(log_term / (2 * pull_count))

    def pull_to_phase_count(self, arm, phase):
        while len(self.observed_rewards[arm]) < self.compute_phase_parameters(phase)[0]:
            yield self.pull_arms(arm)

    def run_pairwise_elimination(self):
        def compute_threshold(mean, radius):
            if self.threshold_rule == "best":
                return self.apply_subsidy(mean + radius)
            return self.apply_subsidy(mean) + radius

        phases, phase_lead = [0] * len(self.arms), 0
        if self.threshold_rule == "best":
            active_arms, phase, phase_lead = self.arms_by_cost, 0, 5
            while len(active_arms) > 1:
                for arm in active_arms:
                    phases[arm] = phase
                    yield from self.pull_to_phase_count(arm, phase)
                radius = self.compute_phase_parameters(phase)[1]
                max_estimate = max(map(self.compute_mean, active_arms))
                active_arms = [
                    arm
                    for arm in active_arms
                    if self.compute_mean(arm) + radius > max_estimate - radius
                ]
                phase = phase + 1
            self.reference_arm = active_arms[0]
        selected_arm = reference_arm = self.reference_arm
        for arm in self.arms_by_cost[: self.arms_by_cost.index(reference_arm)]:
            while selected_arm == reference_arm:
                reference_phase = min(phases[reference_arm], phases[arm] + phase_lead)
                yield from self.pull_to_phase_count(arm, phases[arm])
                yield from self.pull_to_phase_count(reference_arm, reference_phase)
                radius = self.compute_phase_parameters(phases[arm])[1]
                reference_radius = self.compute_phase_parameters(reference_phase)[1]
                if self.compute_mean(arm) - radius > compute_threshold(
                    self.compute_mean(reference_arm), radius
                ):
                    selected_arm = arm
                elif self.compute_mean(arm) + radius < compute_threshold(
                    self.compute_mean(reference_arm), -reference_radius
                ):
                    break
                else:
                    phases[arm] += 1
                    phases[reference_arm] = max(phases[reference_arm], phases[arm])
        while True:
            yield self.pull_arms(selected_arm)

    def run_policy(self):
        return self.run_pairwise_elimination() if self.policy == "pe" else self.run_index_policy()
