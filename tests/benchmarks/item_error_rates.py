"""Simulated decisions in which a false verdict is most likely, for ``bench_items``."""

import heapq
import itertools
from dataclasses import dataclass

import numpy as np

import csb_engine as csb
from csb_engine.decisions.replay.exact_answer import ExactAnswer

ITEM_COUNT = 500
MARGIN = 0.05
_LATE_FAILURE_FACTOR = 50
_CYCLE_COUNT = 4
# Each mean is a multiple of 1 / ITEM_COUNT, and misses the verdict's claim by one item.
BELOW_THRESHOLD = {"means": (0.698,) * 4 + (0.9,), "criteria": {"threshold": 0.7}}
ABOVE_MARGIN = {"means": (0.698, 0.698, 0.752, 0.698, 0.9), "criteria": {"threshold": 0.7}}
BELOW_BEST = {"means": (0.668,) * 3 + (0.8,), "criteria": {"threshold": "best", "subsidy": 0.1}}
ABOVE_BEST = {"means": (0.722, 0.8, 0.8, 0.8), "criteria": {"threshold": "best", "subsidy": 0.1}}


@dataclass(frozen=True)
class Scenario:
    """Binary rewards with ``means``. The arms' mean costs are 1, 2, … unless they are equal.

    Attributes:
        worker_count: With more than one, a reward of 0 takes much longer than a reward of 1.
        repetition: "cycle" asks ``ITEM_COUNT`` items over and over, and "rerun" repeats a failure.
        cost_slope: If it is not None, costs are measured, and a success multiplies one by
            1 + ``cost_slope``.
        has_named_items: Whether outcomes name their items at population scope, which pairs arms.
    """

    scope: str
    means: tuple
    criteria: dict
    worker_count: int = 1
    repetition: str = ""
    cost_slope: float | None = None
    has_equal_costs: bool = False
    has_named_items: bool = False


def list_scenarios():
    """Yield a label and a ``Scenario``."""
    boundaries = {
        "just under a threshold": BELOW_THRESHOLD,
        "just over the margin": ABOVE_MARGIN,
        "just under 90% of the best": BELOW_BEST,
        "just over 90% of the best": ABOVE_BEST,
    }
    conditions = {
        "one worker": {},
        "8 workers, failures late": {"worker_count": 8},
        "8 workers, failures late, items named": {"worker_count": 8, "has_named_items": True},
        "failures rerun": {"repetition": "rerun"},
        f"{ITEM_COUNT} items cycled": {"repetition": "cycle"},
        "measured costs": {"cost_slope": 0},
        "equal arms, successes cost less": {"cost_slope": -0.8, "has_equal_costs": True},
        "equal arms, successes cost more": {"cost_slope": 4, "has_equal_costs": True},
    }
    for condition, options in conditions.items():
        for scope in ("item_set", "population"):
            if scope == "item_set" and (
                options.get("repetition") == "cycle" or options.get("has_named_items")
            ):
                continue  # an item set never asks twice, and always names its items
            for boundary, arms in boundaries.items():
                yield f"{condition}; {scope}; {boundary}", Scenario(scope, **arms, **options)


class Simulation:
    """One decision of a ``Scenario``, through the public interface."""

    def __init__(self, scenario, seed):
        self.scenario, self.rng = scenario, np.random.default_rng(seed)
        self.means = {f"arm {index}": mean for index, mean in enumerate(scenario.means)}
        self.costs = {
            name: 1.0 if scenario.has_equal_costs else index + 1.0
            for index, name in enumerate(self.means)
        }
        is_item_set = scenario.scope == "item_set"
        self.rewards = {
            name: self.rng.permutation(ITEM_COUNT) < round(mean * ITEM_COUNT)
            if is_item_set
            else self.rng.random(ITEM_COUNT) < mean
            for name, mean in self.means.items()
        }
        self.decision = csb.Decision.create(
            None,
            self.costs if scenario.cost_slope is None else dict.fromkeys(self.costs),
            margin=MARGIN,
            items=range(ITEM_COUNT) if is_item_set else None,
            seed=seed,
            **scenario.criteria,
        )

    def draw_reward(self, name):
        return float(self.rng.random() < self.means[name])

    def evaluate_trial(self, trial):
        """Return the reward and the cost, which is None unless it is measured."""
        name, slope = trial.name, self.scenario.cost_slope
        is_item_set = self.scenario.scope == "item_set"
        reward = float(self.rewards[name][trial.item]) if is_item_set else self.draw_reward(name)
        if slope is None:
            return reward, None
        factor = (1 + slope * reward) / (1 + slope * self.means[name])
        return reward, self.costs[name] * factor * self.rng.lognormal(-0.125, 0.5)

    def run_workers(self):
        """Run until the first verdict, even if trials are still in flight."""
        decision, running, now, order = self.decision, [], 0.0, itertools.count()
        while decision.verdict.status == "open":
            for trial in decision.ask_trials(self.scenario.worker_count - len(running)):
                reward, cost = self.evaluate_trial(trial)
                duration = self.rng.uniform(0.5, 1.5) * (1 if reward else _LATE_FAILURE_FACTOR)
                heapq.heappush(running, (now + duration, next(order), trial, reward, cost))
            now, _, trial, reward, cost = heapq.heappop(running)
            if self.scenario.has_named_items:
                decision.tell(trial.name, reward, trial.id, item=trial.item, cost=cost)
            else:
                decision.tell_trial(trial, reward, cost)

    def run_with_repetition(self):
        decision = self.decision
        while trial := decision.ask_trial():
            item, (reward, _) = trial.item, self.evaluate_trial(trial)
            if self.scenario.repetition == "cycle":
                if item >= _CYCLE_COUNT * ITEM_COUNT:
                    return
                item %= ITEM_COUNT
                reward = float(self.rewards[trial.name][item])
            decision.tell(trial.name, reward, trial.id, item=item)
            if self.scenario.repetition == "rerun" and not reward:
                decision.tell(trial.name, self.draw_reward(trial.name), item=item)

    def grade_verdict(self):
        verdict, summary = self.decision.verdict, self.decision.get_summary()
        if verdict.status == "open":
            return "open"
        verdict_costs = {arm.name: float(np.nan_to_num(arm.cost)) for arm in summary.arms}
        answer = ExactAnswer(summary.criteria, self.means, self.costs)
        # A verdict names the costs that it was reached with, so its claim is checked for those.
        shown_answer = ExactAnswer(summary.criteria, self.means, verdict_costs)
        if shown_answer.grade_verdict(verdict.action, verdict_costs) == "false":
            return "false"
        return answer.grade_verdict(verdict.action, verdict_costs)


def simulate_scenario(scenario, seed):
    """Return the grade of the first verdict, or "open" if there is none."""
    simulation = Simulation(scenario, seed)
    if scenario.repetition:
        simulation.run_with_repetition()
    else:
        simulation.run_workers()
    return simulation.grade_verdict()
