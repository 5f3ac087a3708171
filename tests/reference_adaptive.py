"""A reference implementation of docs/adaptive.md that shares no code with the engine.

Rewards are rescaled to a span of 1 here, which the engine does not do.
"""

import math
from itertools import permutations
from statistics import NormalDist

from reference_policies import ReferencePolicy, cache_until_next_pull, sort_actions_by_cost

STANDARD_NORMAL = NormalDist()


def find_first_maximum(scored_items, min_score=0.0):
    """Return the item with the highest score above ``min_score``; the first, in a near tie."""
    best = None
    for item, score in scored_items:
        if score > min_score * (1 + 1e-9):
            best, min_score = item, score
    return best


class ReferenceAdaptivePolicy(ReferencePolicy):
    @cache_until_next_pull
    def compute_sum_of_squares(self, arm):
        rewards, mean = self.observed_rewards[arm], self.compute_mean(arm)
        return sum((x - mean) ** 2 for x in [*rewards, *4 * [self.max_reward], self.min_reward])

    def update_estimates(self):
        self.means, self.mean_variances, reward_scale = [], [], self.reward_span or 1
        for arm, rewards in enumerate(self.observed_rewards):
            sum_of_squares, pull_count = self.compute_sum_of_squares(arm), len(rewards)
            self.means.append(self.compute_mean(arm) / reward_scale)
            self.mean_variances.append(
                sum_of_squares / (pull_count + 5) / pull_count / reward_scale**2
            )
        self.scaled_tolerance, self.threshold_arm = self.tolerance / reward_scale, None
        if self.is_threshold_known:
            self.threshold = self.threshold_rule / reward_scale
        else:
            best_arm = next(
                a
                for a in self.arms_by_cost
                if self.means[a] >= max(self.means) - self.scaled_tolerance
            )
            self.threshold_arm = best_arm if self.threshold_rule == "best" else self.reference_arm
            self.threshold = self.apply_subsidy(self.means[self.threshold_arm])
            self.threshold_slope = (
                self.threshold_fraction
                if self.means[self.threshold_arm] >= -self.scaled_tolerance
                else 2 - self.threshold_fraction
            )
        self.cost_span = max(self.costs) - min(self.costs) or max(1, *self.costs)
        self.effective_horizon = 5 * self.round_count + 200

    def compute_cost(self, action):
        return sum(self.costs[arm] for arm in action) / len(action)

    def compute_gap(self, action):
        return self.threshold - sum(self.means[arm] for arm in action) / len(action)

    def compute_acquisition_value(self, saving, incumbent_cost, gap, action_variance, variance):
        if saving <= 1e-14 * incumbent_cost or action_variance == 0:
            return 0
        relative_saving = saving / min(incumbent_cost, self.cost_span)
        exploration_penalty = (
            150 if self.max_arms == "mix" else 8 if self.is_threshold_known else 20
        )
        exploration_bound = self.l * math.log(
            1 + relative_saving * self.effective_horizon * variance**0.25 / exploration_penalty
        )
        return (
            relative_saving * action_variance / (gap**2 + variance / 2)
            if gap**2 / (2 * variance) <= exploration_bound
            else 0
        )

    def evaluate_action(self, action, incumbent):
        incumbent_cost = (
            self.compute_cost(incumbent) if incumbent else max(self.costs) + self.cost_span
        )
        action_variance = variance = (
            sum(self.mean_variances[arm] for arm in action if arm != self.threshold_arm)
            / len(action) ** 2
        )
        if not self.is_threshold_known:
            weight = (self.threshold_arm in action) / len(action) - self.threshold_slope
            variance += weight**2 * self.mean_variances[self.threshold_arm] / 4
        return self.compute_acquisition_value(
            incumbent_cost - self.compute_cost(action),
            incumbent_cost,
            self.compute_gap(action),
            action_variance,
            variance,
        )

    def find_first_estimated_feasible(self, actions):
        return next(
            (action for action in actions if self.compute_gap(action) <= self.scaled_tolerance),
            None,
        )

    def rebuild_shortlist(self):
        self.incumbent = self.find_first_estimated_feasible(self.actions)
        challengers = [(arm,) for arm in self.arm_indices]
        if self.incumbent:
            challengers = self.actions[: self.actions.index(self.incumbent)]
        least_pulled_arms = {
            challenger: min(challenger, key=lambda arm: len(self.observed_rewards[arm]))
            for challenger in challengers
        }
        best = (
            find_first_maximum(
                (a, self.evaluate_action(a, self.incumbent))
                for a in challengers
                if least_pulled_arms[a] == arm
            )
            for arm in self.arm_indices
        )
        self.shortlist = [action for action in best if action]

    def select_from_shortlist(self):
        if self.incumbent:
            cheaper_actions = self.actions[: self.actions.index(self.incumbent)]
            shortlisted_actions = [action for action in cheaper_actions if action in self.shortlist]
            self.incumbent = (
                self.find_first_estimated_feasible(shortlisted_actions) or self.incumbent
            )
        return find_first_maximum(
            (a, self.evaluate_action(a, self.incumbent)) for a in self.shortlist
        )

    def select_uniform_action(self):
        def get_epoch(round_count):
            return round_count.bit_length(), bin(round_count)[:5]

        is_rebuild_due = (
            len(self.actions) == len(self.arms)
            or not self.incumbent
            or not self.find_first_estimated_feasible([(arm,) for arm in self.arm_indices])
            or get_epoch(self.round_count) != get_epoch(self.batch_start)
        )
        if is_rebuild_due:
            self.rebuild_shortlist()
        selected_action = self.select_from_shortlist()
        if (
            not (is_rebuild_due or selected_action)
            and self.compute_gap(self.incumbent) > self.scaled_tolerance
        ):
            self.rebuild_shortlist()
            selected_action = self.select_from_shortlist()
        bounds = [
            mean + math.sqrt(2 * mean_variance * math.log(self.round_count))
            for mean, mean_variance in zip(self.means, self.mean_variances, strict=True)
        ]
        optimistic_arm = next(
            arm for arm in self.arms_by_cost if bounds[arm] >= max(bounds) - self.scaled_tolerance
        )
        action = selected_action or self.incumbent or (optimistic_arm,)
        return {arm: 1 / len(action) for arm in action}

    def select_mixture(self):
        means, costs, threshold = self.means, self.costs, self.threshold - 1e-6
        pairs = [
            (a, b) for a, b in permutations(self.arm_indices, 2) if means[a] < threshold < means[b]
        ]
        if not pairs or means[self.arms_by_cost[0]] >= threshold:
            return None

        def compute_mixture_cost(pair, target_mean):
            a, b = pair
            return costs[a] + min(1, (target_mean - means[a]) / (means[b] - means[a])) * (
                costs[b] - costs[a]
            )

        low_cost_arm, high_cost_arm = min(
            pairs, key=lambda pair: compute_mixture_cost(pair, threshold)
        )
        incumbent_cost = compute_mixture_cost((low_cost_arm, high_cost_arm), self.threshold)
        mean_difference = means[high_cost_arm] - means[low_cost_arm]
        cost_difference = costs[high_cost_arm] - costs[low_cost_arm]
        mixture_weight, candidates = (incumbent_cost - costs[low_cost_arm]) / cost_difference, []
        for arm in self.arm_indices:
            partner = high_cost_arm if costs[arm] < incumbent_cost * (1 - 1e-9) else low_cost_arm
            if arm == high_cost_arm or (arm == low_cost_arm and mixture_weight <= 0.97):
                continue
            weight = min(
                1, max(0.03, (incumbent_cost - costs[partner]) / (costs[arm] - costs[partner]))
            )
            gap = (
                means[low_cost_arm]
                + (costs[arm] - costs[low_cost_arm]) * mean_difference / cost_difference
                - means[arm]
            )
            saving = (
                weight * cost_difference / mean_difference * math.sqrt(self.mean_variances[arm])
            )
            if arm == low_cost_arm:
                gap, saving = self.threshold - means[arm], incumbent_cost - costs[arm]
            saving = min(saving, incumbent_cost - min(costs))
            acquisition_value = self.compute_acquisition_value(
                saving, incumbent_cost, gap, self.mean_variances[arm], self.mean_variances[arm]
            )
            candidates.append(({arm: weight, partner: 1 - weight}, acquisition_value))
        standard_error = math.sqrt(
            mixture_weight**2 * self.mean_variances[high_cost_arm]
            + (1 - mixture_weight) ** 2 * self.mean_variances[low_cost_arm]
        )
        cost_slope = cost_difference / self.cost_span / mean_difference
        mixture_weight = min(
            1,
            max(
                0,
                mixture_weight
                - 0.8 * (cost_slope - 1) / (cost_slope + 1) * standard_error / mean_difference,
            ),
        )
        weights = find_first_maximum(candidates) or {
            low_cost_arm: 1 - mixture_weight,
            high_cost_arm: mixture_weight,
        }
        return {arm: weight for arm, weight in weights.items() if weight > 1e-9}

    def select_arm_to_check(self, weights):
        mean = sum(self.means[arm] * weight for arm, weight in weights.items())
        cost = sum(self.costs[arm] * weight for arm, weight in weights.items())
        check_values = []
        for arm in self.arm_indices if self.threshold_rule == "best" else [self.reference_arm]:
            arm_variance = (weights.get(arm, 0) - self.threshold_slope) ** 2 * self.mean_variances[
                arm
            ]
            variance = arm_variance + sum(
                self.mean_variances[a] * arm_weight**2
                for a, arm_weight in weights.items()
                if a != arm
            )
            if [*weights] != [arm] and variance:
                gap, sd = self.apply_subsidy(self.means[arm]) - mean, math.sqrt(variance)
                shortfall = sd * STANDARD_NORMAL.pdf(gap / sd) + gap * STANDARD_NORMAL.cdf(gap / sd)
                pull_regret = max(0, self.costs[arm] - cost) / self.cost_span
                pull_regret += max(0, self.threshold - self.means[arm]) + 0.03
                gain = shortfall * arm_variance / variance * self.effective_horizon
                check_values.append((arm, gain / (pull_regret * len(self.observed_rewards[arm]))))
        return find_first_maximum(
            check_values, max(7, 1.6 * len(self.arms)) if self.threshold_rule == "best" else 7
        )

    def run_policy(self):
        """Yield each round's weights by arm. The caller pulls, since a mixture is randomised."""
        is_mixture = self.max_arms == "mix"
        self.actions = sort_actions_by_cost(self.costs, 1 if is_mixture else self.max_arms)
        self.round_count, self.batch_start, self.incumbent = len(self.arms), 0, None
        yield from ({arm: 1} for arm in self.arm_indices)
        while True:
            self.update_estimates()
            weights = (is_mixture and self.select_mixture()) or self.select_uniform_action()
            if (
                not self.is_threshold_known
                and (check_arm := self.select_arm_to_check(weights)) is not None
            ):
                weights = {check_arm: 1}
            doubling_rounds = min(
                len(self.observed_rewards[a]) / (weight if is_mixture else 1)
                for a, weight in weights.items()
            )
            batch_size = max(
                1, int(max(doubling_rounds / 8, min(doubling_rounds, len(self.arms) // 16)) + 1e-7)
            )
            self.batch_start = self.round_count
            self.round_count += batch_size
            yield from [weights] * batch_size
