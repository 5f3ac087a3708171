"""The fit of every kind of strategy, once for all thresholds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from csb_engine.analysis.frontier.bounds import compute_error_level, compute_lower_bounds
from csb_engine.analysis.frontier.cascades import fit_cascade_curve
from csb_engine.analysis.frontier.curve import ROUNDING_TOLERANCE, StrategyCurve
from csb_engine.analysis.frontier.data import FrontierData, RewardScale
from csb_engine.analysis.frontier.item_matrix import ItemMatrix
from csb_engine.analysis.frontier.missing_items import select_complete_block
from csb_engine.analysis.frontier.mixes import fit_mix_curve, fit_single_curve
from csb_engine.analysis.frontier.routing import fit_routing_curve, group_segments
from csb_engine.analysis.frontier.strategy import STRATEGY_KINDS, StrategyKind
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.errors import InputError
from csb_engine.utils.progress import ProgressCallback
from csb_engine.utils.validation import (
    FiniteNumber,
    NonNegativeNumber,
    make_constraint_error,
    validate_fields,
)

CascadeCheck = Literal["accepted", "reward", "none"]
MissingInput = Literal["arms", "items", "shared items", "segments", "large segments", "check"]
MIN_SHARED_ITEMS = 20


@dataclass(frozen=True)
class FitOptions:
    """The options of ``compute_frontier`` that a fit depends on."""

    confidence: Annotated[float, Meta(ge=0.5, lt=1)] = 0.95
    check: CascadeCheck = "accepted"
    check_cost: NonNegativeNumber = 0.0
    passing_reward: Annotated[FiniteNumber | None, Meta(description="a number")] = None

    def __post_init__(self) -> None:
        validate_fields(self)
        if self.passing_reward is not None and self.check != "reward":
            raise InputError("passing_reward applies only if check is “reward”.", "passing_reward")

    def get_passing_reward(self, scale: RewardScale) -> float:
        return scale.best if self.passing_reward is None else self.passing_reward


@dataclass(frozen=True)
class FrontierFit:
    """The curves of a source.

    Attributes:
        data: The source's arms.
        options: The options of the fit.
        error_level: The error level of each confidence bound.
        curves: The curve of each kind of strategy that the data allows, the simplest first.
        intervals: The lower and the upper bounds on the normalised means of each curve.
        missing_inputs: What the data lacks for each other kind.
        block: The arms and shared items of routing and cascades, or None without items.
        unchecked_arms: The arms of ``block`` that can only end a cascade.
    """

    data: FrontierData
    options: FitOptions
    error_level: float
    curves: dict[StrategyKind, StrategyCurve]
    intervals: dict[StrategyKind, tuple[FloatArray, FloatArray]]
    missing_inputs: dict[StrategyKind, MissingInput]
    block: ItemMatrix | None
    unchecked_arms: tuple[str, ...]


def check_passing_reward(options: FitOptions, scale: RewardScale) -> None:
    low, high = scale.reward_range
    if options.passing_reward is not None and not low <= options.passing_reward <= high:
        constraint = f"from {low:g} to {high:g}"
        raise make_constraint_error("passing_reward", constraint, options.passing_reward)


def _apply_check(block: ItemMatrix, options: FitOptions, scale: RewardScale) -> ItemMatrix:
    """Return ``block`` with the verdicts of the check that ``options`` select as ``accepted``."""
    if options.check == "accepted":
        return block
    if options.check == "none":
        return replace(block, accepted=np.full(block.rewards.shape, np.nan))
    passing_reward = options.get_passing_reward(scale)
    is_accepted = block.rewards >= scale.normalise(passing_reward) - ROUNDING_TOLERANCE
    return replace(block, accepted=is_accepted.astype(float))


def _find_missing_inputs(
    arm_count: int, block: ItemMatrix | None
) -> dict[StrategyKind, MissingInput]:
    if arm_count < 2:
        return dict.fromkeys(STRATEGY_KINDS[1:], "arms")
    if block is None or block.item_count < MIN_SHARED_ITEMS:
        return dict.fromkeys(STRATEGY_KINDS[2:], "shared items" if block else "items")
    missing_inputs: dict[StrategyKind, MissingInput] = {}
    if group_segments(block).max() < 1:
        has_segments = len(block.segment_names) > 1
        missing_inputs["routing"] = "large segments" if has_segments else "segments"
    if np.isnan(block.accepted).any(axis=1).all():
        missing_inputs["cascade"] = "check"
    return missing_inputs


def _compute_interval(curve: StrategyCurve, error_level: float) -> tuple[FloatArray, FloatArray]:
    """Return the union of the held-out and the in-sample interval.

    The folds' fits can be better than the strategy itself, and must not count as its evidence.
    """
    if not curve.held_out:
        return curve.in_sample.means, curve.in_sample.means
    both = curve.in_sample, curve.held_out
    lows = [compute_lower_bounds(x.means, x.variances, x.counts, error_level) for x in both]
    gaps = [compute_lower_bounds(1 - x.means, x.variances, x.counts, error_level) for x in both]
    return np.minimum(*lows), 1 - np.minimum(*gaps)


def _fit_curves(data: FrontierData, options: FitOptions, progress: ProgressCallback) -> FrontierFit:
    arm_count, block, influences = len(data.samples.names), None, np.empty((0, 0))
    if data.matrix:
        arms, items = select_complete_block(data.matrix)
        block = _apply_check(data.matrix.select_arms(arms).select_items(items), options, data.scale)
        influences = data.matrix.influences[:, items]
    missing_inputs = _find_missing_inputs(arm_count, block)
    kind_count = len(STRATEGY_KINDS) - len(missing_inputs)
    error_level = compute_error_level(options.confidence, kind_count, arm_count)
    curves: dict[StrategyKind, StrategyCurve] = {
        "single": fit_single_curve(data.samples, error_level)
    }
    if "mix" not in missing_inputs:
        curves["mix"] = fit_mix_curve(data.samples, error_level)
    if block and "routing" not in missing_inputs:
        curves["routing"] = fit_routing_curve(block, influences, lambda x: progress(x / 2))
    unchecked_arms: tuple[str, ...] = ()
    if block and "cascade" not in missing_inputs:
        is_unchecked = np.isnan(block.accepted).any(axis=1)
        unchecked_arms = tuple(block.arm_names[arm] for arm in np.flatnonzero(is_unchecked))
        curves["cascade"] = fit_cascade_curve(
            block,
            influences,
            np.flatnonzero(~is_unchecked),
            options.check_cost,
            lambda x: progress((1 + x) / 2),
        )
    intervals = {kind: _compute_interval(curve, error_level) for kind, curve in curves.items()}
    return FrontierFit(
        data, options, error_level, curves, intervals, missing_inputs, block, unchecked_arms
    )


def fit_frontier(
    data: FrontierData, options: FitOptions, progress: ProgressCallback = lambda fraction: None
) -> FrontierFit:
    """Fit and cross-validate every kind of strategy that ``data`` allows."""
    from threadpoolctl import threadpool_limits

    check_passing_reward(options, data.scale)
    # BLAS threads wait for each other in these thin products: on a busy machine, a fit of 100,000
    # items took five times the processor time.
    with threadpool_limits(1, "blas"):
        return _fit_curves(data, options, progress)
