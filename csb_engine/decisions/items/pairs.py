"""The paired differences by which arms that share items are tested against a learned threshold.

The threshold that a mean μ sets is c·μ, where c is 1 − subsidy if μ is positive and 1 + subsidy if
it is negative. An arm's slack against a reference arm is the mean of x − c·y over the items, for
whichever c gives the larger value.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.feasibility import PairedSlackBounds
from csb_engine.model.objective import ReferenceArm
from csb_engine.utils.array_types import FloatArray, IntArray

# The number of pairs grows with the square of this.
MAX_PAIRED_ARM_COUNT = 128


def list_subsidy_factors(criteria: DecisionCriteria) -> list[float]:
    """Return the values of c for the signs that the reward range allows."""
    zero = criteria.normalise_reward(0.0)
    signs = [sign for sign, is_possible in ((1, zero < 1), (-1, zero > 0)) if is_possible]
    return sorted({1 - sign * criteria.subsidy for sign in signs})


def can_pair_arms(criteria: DecisionCriteria, arm_count: int) -> bool:
    if isinstance(criteria.threshold, ReferenceArm):
        return arm_count > 1
    return criteria.is_threshold_learned and 1 < arm_count <= MAX_PAIRED_ARM_COUNT


class PairedTests(NamedTuple):
    """One element for each arm, reference arm and factor c. Arms are given by index.

    A test's differences are scaled to [0, 1], and ``offsets`` + (1 + c) × their mean is the slack.
    """

    arms: IntArray
    references: IntArray
    factors: FloatArray
    offsets: FloatArray

    @classmethod
    def from_criteria(cls, criteria: DecisionCriteria, arm_names: tuple[str, ...]) -> PairedTests:
        indices = references = list(range(len(arm_names)))
        if isinstance(criteria.threshold, ReferenceArm):
            references = [arm_names.index(criteria.threshold.name)]
        grids = np.meshgrid(indices, references, list_subsidy_factors(criteria), indexing="ij")
        is_pair = grids[0] != grids[1]
        arms, reference_arms, factors = (grid[is_pair] for grid in grids)
        offsets = -factors - criteria.normalise_reward(0.0) * (1 - factors)
        return cls(arms, reference_arms, factors, offsets)

    def select(self, indices: IntArray) -> PairedTests:
        return PairedTests(
            self.arms[indices],
            self.references[indices],
            self.factors[indices],
            self.offsets[indices],
        )

    def compute_differences(self, values: FloatArray, reference_values: FloatArray) -> FloatArray:
        """Return the scaled differences of normalised rewards, with a row for each test."""
        factors = self.factors[:, None]
        return (values + factors * (1 - reference_values)) / (1 + factors)

    def convert_slack(self, slack: float) -> FloatArray:
        """Return the mean scaled difference at which each test has this ``slack``."""
        return (slack - self.offsets) / (1 + self.factors)

    def build_slack_bounds(self, mean_bounds: FloatArray, arm_count: int) -> PairedSlackBounds:
        """Convert rows of lower and upper bounds on the tests' mean scaled differences."""
        matrices = np.full((2, arm_count, arm_count), -np.inf)
        for matrix, bounds in zip(matrices, mean_bounds, strict=True):
            slacks = self.offsets + (1 + self.factors) * bounds
            np.maximum.at(matrix, (self.arms, self.references), slacks)
        lower, upper = matrices
        return PairedSlackBounds(lower, np.where(upper == -np.inf, np.inf, upper))
