"""The input of a frontier, from results on items or from the arms' histograms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from csb_engine.analysis.frontier.arm_samples import ArmSamples
from csb_engine.analysis.frontier.item_matrix import ItemMatrix
from csb_engine.analysis.frontier.missing_items import impute_selective_arms
from csb_engine.analysis.frontier.strategy import NO_SEGMENT
from csb_engine.model.arms import Arm
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_MAX_CELL_COUNT = 50_000_000


@dataclass(frozen=True)
class RewardScale:
    """The worst and the best reward, which ``is_observed`` if only the data gives them."""

    worst: float
    best: float
    is_observed: bool = False

    @property
    def lower_is_better(self) -> bool:
        return self.best < self.worst

    @property
    def reward_range(self) -> tuple[float, float]:
        return min(self.worst, self.best), max(self.worst, self.best)

    def normalise(self, rewards: FloatArray | float) -> FloatArray:
        return np.asarray((rewards - self.worst) / (self.best - self.worst))

    def denormalise(self, values: FloatArray | float) -> FloatArray:
        return np.asarray(self.worst + values * (self.best - self.worst))


def create_reward_scale(
    rewards: FloatArray, reward_range: tuple[float, float] | None, lower_is_better: bool
) -> RewardScale:
    """Return the scale of ``reward_range``, or else 0 to 1, or else the range of ``rewards``."""
    low, high = reward_range or (0.0, 1.0)
    is_observed = bool(len(rewards) and (rewards.min() < low or rewards.max() > high))
    if is_observed:
        low, high = float(rewards.min()), float(rewards.max())
    if low == high:
        low, high = min(low, 0), max(high, 0)
    return RewardScale(*((high, low) if lower_is_better else (low, high)), is_observed)


@dataclass(frozen=True)
class FrontierData:
    """The arms that can be compared, and what was left out.

    Attributes:
        scale: The conversion between rewards and normalised rewards.
        samples: Each arm's own trials.
        matrix: The same by item, or None if the source has no items.
        unpriced_arms: The arms that were left out for having no cost.
        untried_arms: The arms that were left out for having no counted trial.
        imputed_arms: The arms whose missing items count as the worst reward.
        itemless_trial_count: The trials that were left out for having no item.
        repeated_trial_count: The trials of an item that their arm had already completed.
    """

    scale: RewardScale
    samples: ArmSamples
    matrix: ItemMatrix | None = None
    unpriced_arms: tuple[str, ...] = ()
    untried_arms: tuple[str, ...] = ()
    imputed_arms: tuple[str, ...] = ()
    itemless_trial_count: int = 0
    repeated_trial_count: int = 0

    @cached_property
    def has_check(self) -> bool:
        """Whether the source records what a production check said of any answer."""
        return self.matrix is not None and not np.isnan(self.matrix.accepted).all()


def _check_arms(tried_count: int, usable_count: int) -> None:
    if not tried_count:
        raise InputError("A frontier needs outcomes, and no arm has any.", "source")
    if not usable_count:
        raise InputError("A frontier needs costs, and no arm with outcomes has one.", "source")


def build_item_data(
    results: pd.DataFrame,
    costs: Mapping[str, float | None],
    scale: RewardScale,
) -> FrontierData:
    """Build the data from ``results``, which has one row for each arm and item.

    Its columns are name, item, segment, reward, cost and accepted. A row without a cost takes its
    arm's from ``costs``, which lists every arm. The order of the rows has no effect.
    """
    import pandas as pd

    tried_names = set(results["name"].unique())
    names = sorted(name for name in tried_names if costs.get(name) is not None)
    _check_arms(len(tried_names), len(names))
    results = results[results["name"].isin(names)]
    arms = pd.Index(names).get_indexer(pd.Index(results["name"]))
    items, item_names = pd.factorize(results["item"], sort=True)
    if len(names) * len(item_names) > _MAX_CELL_COUNT:
        raise InputError(
            f"arms × items must be at most {_MAX_CELL_COUNT:,}, got {len(names):,} × "
            f"{len(item_names):,}.",
            "source",
        )

    def pivot_column(column: str) -> FloatArray:
        values = np.full((len(names), len(item_names)), np.nan)
        values[arms, items] = results[column].to_numpy(float, na_value=np.nan)
        return values

    item_segments = results["segment"].groupby(items).first().astype(object).fillna(NO_SEGMENT)
    segment_indices, segment_names = pd.factorize(item_segments.astype(str), sort=True)
    item_costs, arm_costs = pivot_column("cost"), np.array([costs[name] for name in names], float)
    matrix = ItemMatrix(
        tuple(names),
        scale.normalise(pivot_column("reward")),
        np.where(np.isnan(item_costs), arm_costs[:, None], item_costs),
        pivot_column("accepted"),
        segment_indices,
        tuple(segment_names),
    )
    matrix, imputed_arms = impute_selective_arms(matrix)
    return FrontierData(
        scale,
        ArmSamples.from_matrix(matrix),
        matrix,
        tuple(sorted(tried_names.difference(names))),
        tuple(name for name in costs if name not in tried_names),
        imputed_arms,
    )


def build_histogram_data(
    arms: Sequence[Arm], all_names: Sequence[str], scale: RewardScale, mirror: float | None = None
) -> FrontierData:
    """Build the data from independent samples. If no arm has a count, the means are exact.

    With a ``mirror``, each reward in a histogram is ``mirror`` minus the source's value.
    """
    # A count gives no interval for a mean that was stated without any spread.
    has_spread = any(arm.histogram.counted or arm.histogram.sd for arm in arms)
    counted_arms = [arm for arm in arms if arm.histogram.count and has_spread]
    tried_arms = counted_arms or arms
    usable_arms = sorted((arm for arm in tried_arms if arm.cost is not None), key=lambda a: a.name)
    _check_arms(len(tried_arms), len(usable_arms))
    histograms = []
    for arm in usable_arms:
        rewards, weights = np.array(arm.histogram.rewards), np.array(arm.histogram.weights)
        counts = weights * ((arm.histogram.count or 1) / weights.sum())
        values = scale.normalise(rewards if mirror is None else mirror - rewards)
        histograms.append((values, counts))
    samples = ArmSamples.from_histograms(
        [arm.name for arm in usable_arms],
        np.array([arm.cost for arm in usable_arms], float),
        histograms,
        is_exact=not counted_arms,
    )
    tried_names = {arm.name for arm in tried_arms}
    return FrontierData(
        scale,
        samples,
        unpriced_arms=tuple(arm.name for arm in tried_arms if arm.cost is None),
        untried_arms=tuple(name for name in all_names if name not in tried_names),
    )
