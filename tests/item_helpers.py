"""Invented matrices of arms on items, and decisions that are run on them."""

import heapq
import random

import numpy as np
from decision_helpers import is_verdict_correct

from csb_engine import Decision, Outcome


def invent_rewards(means, item_count, seed):
    """Return 0/1 rewards with exactly these ``means``, on items that share their difficulty."""
    rng = np.random.default_rng(seed)
    ease = rng.normal(0, 2, item_count)
    return {
        name: 1.0 * ((-ease - rng.logistic(size=item_count)).argsort().argsort() < count)
        for name, count in ((name, round(mean * item_count)) for name, mean in means.items())
    }


def list_outcomes(rewards, items=None):
    return [
        Outcome(name, row[item], item=item)
        for name, row in rewards.items()
        for item in (range(len(row)) if items is None else items)
    ]


def create_item_decision(rewards, threshold, path=None, costs=None, **options):
    """Create a decision on the items of ``rewards``. Costs default to 1, 2, …"""
    costs = costs or {name: index + 1.0 for index, name in enumerate(rewards)}
    item_count = len(next(iter(rewards.values())))
    return Decision.create(path, costs, threshold, **{"items": range(item_count)} | options)


def run_workers(decision, evaluate, worker_count=1, failure_delay=1.0):
    """Run trials until the first verdict, or until none is left. Return them in asking order.

    ``evaluate`` returns a reward or a (reward, cost). A reward of 0 takes ``failure_delay`` times
    as long as another, in simulated time.
    """
    trials, running, clock, rng = [], [], 0.0, random.Random(0)
    while decision.verdict.status == "open":
        while len(running) < worker_count and (trial := decision.ask_trial()):
            result = evaluate(trial.name, trial.item)
            result = result if isinstance(result, tuple) else (result,)
            duration = rng.uniform(1, 1.1) * (failure_delay if result[0] == 0 else 1)
            heapq.heappush(running, (clock + duration, len(trials), result))
            trials.append(trial)
        if not running:
            break
        clock, index, result = heapq.heappop(running)
        decision.tell_trial(trials[index], *result)
    return trials


def run_on_rewards(decision, rewards, **options):
    return run_workers(decision, lambda name, item: rewards[name][item], **options)


def has_true_verdict(decision, rewards):
    """Return whether there is a verdict, and it holds for the means of ``rewards``."""
    criteria, verdict = decision.criteria, decision.verdict
    costs = {arm.name: arm.cost for arm in decision.get_summary().arms}
    means = {name: criteria.reward_sign * np.mean(row) for name, row in rewards.items()}
    return verdict.status != "open" and is_verdict_correct(
        criteria.to_maximisation(), costs, means, verdict.status, verdict.action
    )
