"""Confidence sequences for an arm's true mean. Rewards here are normalised to [0, 1].

The bounds come from testing by betting (Waudby-Smith and Ramdas, arXiv 2010.09686). For a bet
fraction f and a candidate mean m, each outcome x multiplies the wealth process by 1 − f + f·x/m.
If the true mean is at most m, the probability that the wealth ever reaches 1/α is at most α.
"""

from __future__ import annotations

import math
from dataclasses import dataclass


def _get_prior_weight(rank: int) -> float:
    """Return the fraction of α for the bet of this ``rank``. Small bets need many trials."""
    return 1 / 8 if rank < 7 else 1 / (8 * (rank - 6) * (rank - 5))


# Each bet fraction, with the log wealth that a reward of 0 loses, and −ln of its prior weight.
_BETS = tuple(
    (0.9 / 2**rank, -math.log1p(-0.9 / 2**rank), -math.log(_get_prior_weight(rank)))
    for rank in range(40)
)
BASE_PRIOR_PENALTY = _BETS[0][2]


def compute_betting_lower_bound(
    trial_count: float, reward_sum: float, sum_of_squares: float, log_inverse_alpha: float
) -> float:
    """Return a bound that ever exceeds the true mean with a probability of at most α.

    Of all samples with these sums, the log wealth is lowest for one whose rewards are either 0 or
    one other value, because the logarithm's third derivative is positive. Assuming that sample is
    conservative, is exact for binary rewards, and makes the bound a function of the sums alone.
    """
    if reward_sum <= 1e-9 * trial_count or trial_count <= 0:
        return 0.0
    # Rounding must not take the other value below the mean or above the range.
    nonzero_reward = min(1.0, max(sum_of_squares / reward_sum, reward_sum / trial_count))
    nonzero_count = reward_sum / nonzero_reward
    zero_count = max(0.0, trial_count - nonzero_count)
    best_bound = 0.0
    for bet_fraction, log_loss, prior_penalty in _BETS:
        required_log_growth = (
            log_inverse_alpha + prior_penalty + zero_count * log_loss
        ) / nonzero_count
        if required_log_growth < 700:
            bound = bet_fraction * nonzero_reward / (math.expm1(required_log_growth) + bet_fraction)
            if bound < best_bound:
                break
            best_bound = bound
    return best_bound


@dataclass(frozen=True, slots=True)
class ErrorLevels:
    """ln(1/α) for each lower and for each upper confidence bound."""

    lower: float
    upper: float

    @classmethod
    def from_confidence(
        cls, confidence: float, arm_count: int, upper_bound_count: int
    ) -> ErrorLevels:
        """Split α evenly between ``arm_count`` lower and ``upper_bound_count`` upper bounds."""
        alpha_per_side = (1 - confidence) / 2
        return cls(
            math.log(arm_count / alpha_per_side),
            math.log(min(arm_count, upper_bound_count) / alpha_per_side),
        )

    def scale_alpha(self, share: float) -> ErrorLevels:
        return ErrorLevels(self.lower - math.log(share), self.upper - math.log(share))


def compute_confidence_interval(
    trial_count: float, reward_sum: float, sum_of_squares: float, error_levels: ErrorLevels
) -> tuple[float, float]:
    """Return bounds on the true mean that are valid at all trial counts simultaneously."""
    # The upper bound on the mean of x follows from the lower bound on that of 1 − x.
    complement_sum = trial_count - reward_sum
    complement_sum_of_squares = trial_count - 2 * reward_sum + sum_of_squares
    return (
        compute_betting_lower_bound(trial_count, reward_sum, sum_of_squares, error_levels.lower),
        1
        - compute_betting_lower_bound(
            trial_count, complement_sum, complement_sum_of_squares, error_levels.upper
        ),
    )
