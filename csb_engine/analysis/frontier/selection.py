"""The selection of strategies from a fit for one threshold."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from csb_engine.analysis.frontier.bounds import compute_lower_bounds
from csb_engine.analysis.frontier.curve import Estimates, StrategyCurve
from csb_engine.analysis.frontier.data import FrontierData
from csb_engine.analysis.frontier.fitting import FrontierFit
from csb_engine.analysis.frontier.mixes import fit_mix_curve
from csb_engine.analysis.frontier.strategy import Strategy, StrategyKind
from csb_engine.model.objective import AVERAGE, Objective, ReferenceArm, Threshold
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import quote_text, remove_rounding_error
from csb_engine.utils.validation import make_constraint_error

_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Candidate:
    """The cheapest supported strategy of one kind or, without one, that with the best bound.

    Rewards are in the source's unit. The held-out figures are NaN if the means are exact.
    """

    strategy: Strategy
    is_supported: bool
    cost: float
    mean: float
    held_out_cost: float
    held_out_mean: float
    held_out_low: float
    held_out_high: float

    @property
    def reported_cost(self) -> float:
        """The higher of the two costs, since the folds may have selected cheaper arms."""
        return float(np.fmax(self.cost, self.held_out_cost))

    @property
    def reported_mean(self) -> float:
        return self.mean if math.isnan(self.held_out_mean) else self.held_out_mean


@dataclass(frozen=True)
class FrontierSelection:
    """A fit at one threshold.

    Attributes:
        fit: The curves.
        objective: The threshold rule.
        threshold: Its value, which is an estimate if the rule is learned.
        candidates: One for each curve.
        recommended: The cheapest supported candidate, or None.
        baseline: The name and the cost of the arm that savings refer to: the supported single
            arm, or else the cheapest whose sample mean reaches the threshold, or else the best.
    """

    fit: FrontierFit
    objective: Objective
    threshold: float
    candidates: tuple[Candidate, ...]
    recommended: Candidate | None
    baseline: tuple[str, float]

    def compute_saving(self, candidate: Candidate) -> float:
        """Return the fraction of the baseline's cost that is saved, or NaN if that is free."""
        baseline_cost = self.baseline[1]
        saving = 1 - candidate.reported_cost / baseline_cost if baseline_cost else math.nan
        return round(saving, 9)


def create_objective(data: FrontierData, threshold: Threshold, subsidy: float) -> Objective:
    """Validate ``threshold`` and ``subsidy`` for ``data``."""
    low, high = data.scale.reward_range
    objective = Objective(threshold, subsidy, (low, high), 1, data.scale.lower_is_better)
    threshold = objective.threshold
    if threshold == AVERAGE:
        raise make_constraint_error("threshold", "a number, “best” or an arm", threshold)
    if isinstance(threshold, ReferenceArm) and threshold.name not in data.samples.names:
        message = f"threshold must name an arm with outcomes, got {quote_text(threshold.name)}."
        raise InputError(message, "threshold")
    if isinstance(threshold, float) and not (data.scale.is_observed or low <= threshold <= high):
        constraint = f"inside the reward range, {low:g} to {high:g}"
        raise make_constraint_error("threshold", constraint, threshold)
    return objective


def suggest_threshold(data: FrontierData) -> float:
    """Return a round value halfway between the means of the cheapest arm and the best."""
    arms, (low, high) = data.samples.estimates, data.scale.reward_range
    midpoint = (arms.means[arms.costs.argmin()] + arms.means.max()) / 2
    value = round(float(data.scale.denormalise(midpoint)), 2 - round(math.log10(high - low)))
    return min(high, max(low, value))


def _test_learned_threshold(
    fit: FrontierFit,
    objective: Objective,
    curve: StrategyCurve,
    estimates: Estimates,
    target: float,
) -> NDArray[np.bool_]:
    """Return which strategies beat the subsidised mean of every reference arm, in paired tests.

    One false test is needed for an error, whatever the number of references, so they share a level.
    """
    names, arms, scale = fit.data.samples.names, fit.data.samples.estimates, fit.data.scale
    references = np.arange(len(names))
    if isinstance(objective.threshold, ReferenceArm):
        references = references[[names.index(objective.threshold.name)]]
    is_supported = estimates.means >= target - _TOLERANCE
    rows = np.flatnonzero(is_supported)[:, None]
    # The threshold of a normalised mean m is factor × m + offset. It is the lower of those for the
    # two signs of the mean, so a test with the wrong sign is still valid.
    zero = scale.normalise(0)
    factors = 1 - objective.subsidy * np.where(arms.means[references] >= zero, 1, -1)
    offsets = (1 - factors) * zero
    covariances, variances = estimates.covariances[rows, references], arms.variances[references]
    # Adding the factor keeps every difference non-negative.
    shifted_bounds = compute_lower_bounds(
        estimates.means[rows] + factors * (1 - arms.means[references]),
        estimates.variances[rows] - 2 * factors * covariances + factors**2 * variances,
        np.minimum(estimates.counts[rows], arms.counts[references]),
        fit.error_level,
    )
    is_passed = shifted_bounds - factors >= offsets
    if curve.sole_arms is not None:  # an arm needs no test against itself
        is_passed |= curve.sole_arms[rows] == references
    is_supported[rows[:, 0]] = is_passed.all(axis=1)
    return is_supported


def _build_candidate(
    fit: FrontierFit,
    curve: StrategyCurve,
    interval: tuple[FloatArray, FloatArray],
    is_supported: NDArray[np.bool_],
) -> Candidate:
    if is_supported.any():
        costs = np.maximum(curve.in_sample.costs, curve.reported.costs)
        index = int(np.where(is_supported, costs, np.inf).argmin())
    else:
        index = int(np.nan_to_num(interval[0], nan=-1).argmax())
    denormalise, figures = fit.data.scale.denormalise, []
    for estimates in filter(None, (curve.in_sample, curve.held_out)):
        figures += [estimates.costs[index], denormalise(estimates.means[index])]
    bounds = sorted(float(denormalise(ends[index])) for ends in interval)
    figures += bounds if curve.held_out else [math.nan] * 4
    rounded_figures = (remove_rounding_error(float(figure)) for figure in figures)
    return Candidate(curve.build_strategy(index), bool(is_supported[index]), *rounded_figures)


def _select_candidate(
    fit: FrontierFit, kind: StrategyKind, objective: Objective, target: float
) -> Candidate:
    curve, interval = fit.curves[kind], fit.intervals[kind]
    if kind == "mix" and not curve.held_out:  # exact means need no slack, and so no grid
        curve = fit_mix_curve(fit.data.samples, fit.error_level, target)
        interval = curve.in_sample.means, curve.in_sample.means
    if objective.is_threshold_learned and curve.held_out:
        is_supported = _test_learned_threshold(fit, objective, curve, curve.held_out, target)
        is_supported &= _test_learned_threshold(fit, objective, curve, curve.in_sample, target)
    else:
        is_supported = interval[0] >= target - _TOLERANCE
    return _build_candidate(fit, curve, interval, is_supported)


def _find_baseline(data: FrontierData, single: Candidate, target: float) -> tuple[str, float]:
    if single.is_supported:
        return single.strategy.arm_names[0], single.reported_cost
    arms = data.samples.estimates
    reaches_target = arms.means >= min(target, arms.means.max()) - _TOLERANCE
    arm = int(np.where(reaches_target, arms.costs, np.inf).argmin())
    return data.samples.names[arm], float(arms.costs[arm])


def _recommend_candidate(candidates: tuple[Candidate, ...]) -> Candidate | None:
    """Return the cheapest supported candidate. Of equal ones, the simplest kind wins."""
    recommended = None
    for candidate in (candidate for candidate in candidates if candidate.is_supported):
        if recommended is None or (
            candidate.reported_cost < recommended.reported_cost * (1 - _TOLERANCE)
            and not math.isclose(candidate.cost, recommended.cost, rel_tol=_TOLERANCE)
        ):
            recommended = candidate
    return recommended


def select_strategies(fit: FrontierFit, objective: Objective) -> FrontierSelection:
    """Look up each kind's cheapest strategy that reaches the threshold with confidence."""
    data = fit.data
    means = data.scale.denormalise(data.samples.estimates.means).tolist()
    threshold = objective.resolve_threshold(dict(zip(data.samples.names, means, strict=True)))
    assert threshold is not None, "create_objective checks the reference arm"
    target = float(data.scale.normalise(threshold))
    candidates = tuple(_select_candidate(fit, kind, objective, target) for kind in fit.curves)
    baseline = _find_baseline(data, candidates[0], target)
    return FrontierSelection(
        fit, objective, threshold, candidates, _recommend_candidate(candidates), baseline
    )
