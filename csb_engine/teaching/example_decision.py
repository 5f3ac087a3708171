"""An example decision on the invented item set, whose trials are looked up and not run."""

from __future__ import annotations

import random
from functools import cache
from typing import Any, Protocol

from csb_engine.decisions.entries import Outcome
from csb_engine.decisions.open_trials import Trial
from csb_engine.decisions.summary import DecisionSummary
from csb_engine.teaching.example_items import EXAMPLE_MODELS, build_example_trials
from csb_engine.utils.formatting import format_number

EXAMPLE_THRESHOLD = 0.85
EXAMPLE_DESCRIPTION = (
    "Which of five invented language models is the cheapest that answers 85% of 1,000 questions "
    "correctly? The trials are simulated, and their costs are measured as they run."
)


class AskTellDecision(Protocol):
    """The members of ``Decision`` that the example uses."""

    def ask_trial(self) -> Trial | None: ...

    def tell_trial(self, trial: Trial, reward: float | None, cost: float | None = None) -> bool: ...


@cache
def _build_results() -> dict[tuple[str, str | int], tuple[float, float]]:
    """Return the reward and the cost of each model on each item."""
    rows = build_example_trials()[["name", "item", "reward", "cost"]].to_numpy().tolist()
    return {(name, item): (reward, cost) for name, item, reward, cost in rows}


def build_example_arguments(seed: int | None = None) -> dict[str, Any]:
    """Return the keywords of ``Decision.create``. Without a ``seed``, the item order is new."""
    segments = build_example_trials().groupby("item")["segment"].first().to_dict()
    return {
        "costs": dict.fromkeys(EXAMPLE_MODELS),
        "threshold": EXAMPLE_THRESHOLD,
        "items": segments,
        "seed": random.getrandbits(32) if seed is None else seed,
    }


def list_example_outcomes() -> list[Outcome]:
    """Return the outcomes of a full evaluation."""
    return [
        Outcome(name, reward, item=item, cost=cost)
        for (name, item), (reward, cost) in _build_results().items()
    ]


def run_trials(decision: AskTellDecision, max_count: int) -> int:
    """Record up to ``max_count`` trials, and return their number. It is less if none is left."""
    for trial_count in range(max_count):
        if (trial := decision.ask_trial()) is None:
            return trial_count
        if result := _build_results().get((trial.name, trial.item)):
            decision.tell_trial(trial, *result)
        else:  # Bernoulli(0.5) for a user-added arm
            decision.tell_trial(trial, random.Random(f"{trial.name} {trial.item}").getrandbits(1))
    return max_count


def format_conclusion(summary: DecisionSummary) -> str:
    """Return the spend against a full evaluation's, and the means that it would have given."""
    full_cost = sum(cost for _, cost in _build_results().values())
    means = ", ".join(f"{name} {mean:g}" for name, (_, mean) in EXAMPLE_MODELS.items())
    return (
        f"It spent {format_number(summary.total_cost, 3)}, which is "
        f"{summary.total_cost / full_cost:.1%} of the {format_number(full_cost)} that "
        f"a full evaluation costs. The true means, which the decision never saw: {means}."
    )
