"""Classification of each run's latest action as feasible or optimal."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from csb_engine.model.environment import Action
from csb_engine.simulation.plan import ResolvedSetting
from csb_engine.simulation.results import SimulationResults

# The relative tolerance of cost comparisons. Mixture weights add the means' rounding error.
_COST_EQUALITY_TOLERANCE = 1e-9


def _is_near_optimal_mixture(resolved_setting: ResolvedSetting, action: Action) -> bool:
    """Return whether moving under 0.5 of the weight between its arms makes ``action`` optimal."""
    environment = resolved_setting.environment
    (low_cost_arm, _), (high_cost_arm, mixture_weight) = sorted(
        zip(map(environment.arm_names.index, action.arm_names), action.weights, strict=True),
        key=lambda weighted_arm: environment.costs[weighted_arm[0]],
    )
    effective_threshold = resolved_setting.threshold - environment.tolerance
    if environment.means[low_cost_arm] >= effective_threshold:
        required_weight = 0.0
    elif environment.means[high_cost_arm] >= effective_threshold:
        shortfall = resolved_setting.threshold - environment.means[low_cost_arm]
        required_weight = min(
            1.0, shortfall / (environment.means[high_cost_arm] - environment.means[low_cost_arm])
        )
    else:
        return False
    cost = environment.make_mixture_action(low_cost_arm, high_cost_arm, required_weight).cost
    return bool(
        cost <= resolved_setting.optimal_action.cost * (1 + _COST_EQUALITY_TOLERANCE)
        and abs(mixture_weight - required_weight) < 0.5
    )


def classify_final_actions(
    results: SimulationResults, setting_index: int
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return two masks over the runs: the latest action is feasible, and it is optimal.

    A mixture only approaches the optimal weights asymptotically, so one near them counts as both.
    """
    actions, action_indices = results.get_final_actions(setting_index)
    resolved_setting = results.plan.resolved_settings[setting_index]
    effective_threshold = resolved_setting.threshold - resolved_setting.environment.tolerance
    max_optimal_cost = resolved_setting.optimal_action.cost * (1 + _COST_EQUALITY_TOLERANCE)
    is_near_optimal = np.array(
        [
            bool(action.weights) and _is_near_optimal_mixture(resolved_setting, action)
            for action in actions
        ]
    )
    is_feasible = np.array([action.mean >= effective_threshold for action in actions])
    is_optimal = is_feasible & np.array([action.cost <= max_optimal_cost for action in actions])
    return (
        (is_feasible | is_near_optimal)[action_indices],
        (is_optimal | is_near_optimal)[action_indices],
    )


def compute_optimal_fraction(results: SimulationResults, setting_index: int) -> float:
    """Return the fraction of runs whose latest action is optimal."""
    return float(classify_final_actions(results, setting_index)[1].mean())


def compute_feasible_average_fraction(results: SimulationResults, setting_index: int) -> float:
    """Return the fraction of runs whose average reward from round 1 reaches the threshold."""
    resolved_setting = results.plan.resolved_settings[setting_index]
    effective_threshold = resolved_setting.threshold - resolved_setting.environment.tolerance
    return float(np.mean(results.compute_average_rewards(setting_index) >= effective_threshold))


def find_unconverged_settings(results: SimulationResults) -> dict[int, float]:
    """Return the fraction of runs that end infeasible, by setting index, where it exceeds 0.5.

    The result is empty while ``results`` is incomplete.
    """
    if not results.is_complete:
        return {}
    infeasible_fractions = (
        1 - float(classify_final_actions(results, setting_index)[0].mean())
        for setting_index in range(len(results.plan.resolved_settings))
    )
    return {
        index: fraction for index, fraction in enumerate(infeasible_fractions) if fraction > 0.5
    }
