"""The sentences that describe a frontier and its strategies."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import numpy as np

from csb_engine.analysis.frontier.cascades import MAX_CASCADE_ARMS
from csb_engine.analysis.frontier.fitting import MIN_SHARED_ITEMS, FrontierFit, MissingInput
from csb_engine.analysis.frontier.routing import MIN_SEGMENT_SIZE
from csb_engine.analysis.frontier.selection import Candidate, FrontierSelection
from csb_engine.analysis.frontier.strategy import Strategy, StrategyKind
from csb_engine.utils.formatting import (
    format_count,
    format_exact,
    format_number,
    format_percent,
    format_truncated_list,
    quote_text,
)

KIND_LABELS: dict[StrategyKind, str] = {
    "single": "Single arm",
    "mix": "Mix",
    "routing": "Routing",
    "cascade": "Cascade",
}
_MAX_LISTED_ARMS = 3
_MISSING_INPUT_TEXTS: dict[MissingInput, str] = {
    "arms": "Needs at least two arms with costs and outcomes.",
    "items": "Needs an item column, to pair the arms' results.",
    "shared items": f"Needs {MIN_SHARED_ITEMS} items on which two arms both have a result.",
    "segments": "Needs a segment column with at least two values.",
    "large segments": f"Needs two segments, and {MIN_SEGMENT_SIZE} items in one of them.",
    "check": "Needs a check: an accepted column, or a reward that can be checked in production.",
}


def format_confidence(fit: FrontierFit) -> str:
    return f"{100 * fit.options.confidence:.10g}%"


def format_missing_input(fit: FrontierFit, kind: StrategyKind) -> str:
    return _MISSING_INPUT_TEXTS[fit.missing_inputs[kind]]


def format_reward(fit: FrontierFit, reward: float) -> str:
    """Return ``reward`` to a thousandth of the reward range."""
    low, high = fit.data.scale.reward_range
    decimals = max(0, 3 - math.floor(math.log10(high - low)))
    if math.isnan(reward) or decimals > 9 or abs(reward) > 1e12:
        return format_number(reward)
    return f"{reward:z,.{decimals}f}".replace("-", "−")


def format_saving(fraction: float) -> str:
    return f"{fraction:.0%}" if 0.01 <= fraction <= 0.99 else format_percent(fraction)


def _describe_weights(weights: Mapping[str, float], format_name: Callable[[str], str]) -> str:
    if len(weights) == 1:
        return format_name(next(iter(weights)))
    return " and ".join(f"{format_percent(w)} {format_name(name)}" for name, w in weights.items())


def describe_strategy(strategy: Strategy, format_name: Callable[[str], str] = str) -> str:
    """Return what ``strategy`` uses. Its own words are ASCII, since it is a cell of CSV files."""
    if strategy.cascade:
        return ", then ".join(map(format_name, strategy.cascade))
    if not strategy.segment_weights:
        return _describe_weights(strategy.weights, format_name)
    names = sorted({name for weights in strategy.segment_weights.values() for name in weights})
    listed = ", ".join(map(format_name, names)) if len(names) < 3 else f"{len(names)} arms"
    return f"{format_count(len(strategy.segment_weights), 'segment')} over {listed}"


def _format_instruction(strategy: Strategy) -> str:
    if strategy.kind == "routing":
        return "Route by segment"
    verb = "Try" if strategy.cascade else "Use" if len(strategy.weights) == 1 else "Mix"
    return f"{verb} {describe_strategy(strategy, quote_text)}"


def _format_comparison(selection: FrontierSelection, candidate: Candidate) -> str:
    name, saving = selection.baseline[0], selection.compute_saving(candidate)
    if candidate.strategy.arm_names == (name,):
        return ", and no combination is shown to be cheaper" * (len(selection.candidates) > 1)
    if saving > 0:
        return f", {format_saving(saving)} less than {quote_text(name)}"
    return ", which no single arm is shown to do"


def format_status(selection: FrontierSelection, candidate: Candidate) -> str:
    if candidate is selection.recommended:
        return "recommended"
    return "supported" if candidate.is_supported else "not supported"


def format_threshold(selection: FrontierSelection) -> str:
    rule = selection.objective.format_threshold()
    if not selection.objective.is_threshold_learned:
        return rule
    return f"{rule} (about {format_reward(selection.fit, selection.threshold)})"


def format_headline(selection: FrontierSelection) -> str:
    """Return one sentence on what to use, what it costs and what it saves."""
    fit, threshold = selection.fit, format_threshold(selection)
    is_exact = fit.data.samples.is_exact
    qualifier = (
        "if the means are exact" if is_exact else f"with {format_confidence(fit)} confidence"
    )
    if candidate := selection.recommended:
        return (
            f"{_format_instruction(candidate.strategy)}: it reaches {threshold} {qualifier}, at a "
            f"cost of {format_number(candidate.reported_cost, 3)}"
            f"{_format_comparison(selection, candidate)}."
        )
    text = f"The data supports no strategy that reaches {threshold} {qualifier}"
    noun = "fixed threshold" if selection.objective.is_threshold_learned else "threshold"
    # Rounded towards the worst reward, so that the value shown is itself supported.
    best_bound = max(np.nan_to_num(lows).max() for lows, _ in fit.intervals.values())
    low, high = fit.data.scale.reward_range
    half_digit = 0.4999 * 10 ** (math.floor(math.log10(high - low)) - 3)
    limit = fit.data.scale.denormalise(best_bound) - selection.objective.reward_sign * half_digit
    return f"{text}; the strictest {noun} that it supports is {format_reward(fit, float(limit))}."


def format_data_summary(fit: FrontierFit) -> str:
    matrix, parts = fit.data.matrix, [format_count(len(fit.data.samples.names), "arm")]
    if matrix:
        parts.append(format_count(matrix.item_count, "item"))
    if matrix and len(matrix.segment_names) > 1:
        parts.append(format_count(len(matrix.segment_names), "segment"))
    return ", ".join(parts + ["lower is better"] * fit.data.scale.lower_is_better)


def format_method(fit: FrontierFit) -> str:
    if fit.data.samples.is_exact:
        return "The source counts no trials, so its means are taken as exact and have no intervals."
    unit = "items" if fit.data.matrix else "trials"
    return (
        f"Held-out figures are from {unit} that played no part in the fit. The intervals allow for "
        f"the search over strategies, and assume that future {unit} are like these."
    )


def _list_coverage_notes(fit: FrontierFit) -> list[tuple[str, tuple[str, ...]]]:
    """Return the templates of the notes on missing items, each with the arms that it concerns."""
    matrix, block = fit.data.matrix, fit.block
    if not (matrix and block):
        return []
    is_incomplete = ~matrix.is_observed.all(axis=1)
    notes = [
        (
            "The items that {} lack are harder than the others, so they count as the worst reward.",
            fit.data.imputed_arms,
        ),
        (
            "Some items are missing for {}, which is assumed to be unrelated to the rewards.",
            tuple(matrix.arm_names[arm] for arm in np.flatnonzero(is_incomplete)),
        ),
    ]
    if {"routing", "cascade"} & fit.curves.keys():
        template = "Routing and cascades leave out {}, with too few shared items."
        notes.append((template, tuple(n for n in matrix.arm_names if n not in block.arm_names)))
    return notes


def format_notes(fit: FrontierFit) -> list[str]:
    """Return what was left out or assumed."""
    data, matrix, block = fit.data, fit.data.matrix, fit.block
    notes_on_arms = [
        ("Left out {}, with no cost.", data.unpriced_arms),
        ("Left out {}, with no counted trial.", data.untried_arms),
        *_list_coverage_notes(fit),
        ("With blanks under accepted, {} can only end a cascade.", fit.unchecked_arms),
    ]
    notes = [
        text.format(format_truncated_list(names[:_MAX_LISTED_ARMS], len(names)))
        for text, names in notes_on_arms
        if names
    ]
    if data.itemless_trial_count:
        notes.append(f"Left out {format_count(data.itemless_trial_count, 'trial')} with no item.")
    if data.repeated_trial_count:
        notes.append(
            f"There are {format_count(data.repeated_trial_count, 'repeated attempt')}. An item "
            "counts once: by its first attempt, or by the mean if all have equally many."
        )
    if matrix and block and {"routing", "cascade"} & fit.curves.keys():
        if block.item_count < matrix.item_count:
            notes.append(f"Routing and cascades use the {block.item_count:,} shared items.")
        sizes = np.bincount(block.segment_indices)
        small_count = int(((sizes > 0) & (sizes < MIN_SEGMENT_SIZE)).sum())
        if "routing" in fit.curves and small_count > 1:
            notes.append(
                f"{small_count:,} segments have under {MIN_SEGMENT_SIZE} items each, and are "
                "routed as one."
            )
        if "cascade" in fit.curves and len(block.arm_names) > MAX_CASCADE_ARMS:
            notes.append(f"Cascades are searched among the {MAX_CASCADE_ARMS} most efficient arms.")
    if data.scale.is_observed and not data.samples.is_exact:
        worst = format_exact(data.scale.worst)
        notes.append(f"With no reward range, the intervals assume no reward worse than {worst}.")
    return notes


def format_check(fit: FrontierFit) -> str:
    """Return which check the cascades assume, or "" if there are none."""
    if "cascade" not in fit.curves:
        return ""
    options, scale = fit.options, fit.data.scale
    check = "the check of the accepted column"
    if options.check == "reward":
        passing_reward = options.get_passing_reward(scale)
        check = f"a production check of whether the reward reaches {format_exact(passing_reward)}"
    price = f"costs {format_number(options.check_cost)}" if options.check_cost else "is free"
    return f"Cascades assume {check}, and that it {price}. The last answer is not checked."
