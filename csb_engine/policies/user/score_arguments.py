"""The arguments of a user's ``score`` function. Their field names are public."""

from typing import NamedTuple


class ArmView(NamedTuple):
    """The ``arm`` argument: one arm's statistics and cost."""

    mean: float
    pulls: float
    variance: float  # the mean squared deviation, so 0 after one pull
    cost: float


class ProblemView(NamedTuple):
    """The ``problem`` argument: the current round and the setting's constants."""

    round: float  # the round being selected, starting at 1
    horizon: float
    arms: float
    max_arms: float  # the maximum number of arms pulled per round; 1 with unequal weights
    low: float
    high: float
    span: float
    threshold: float  # NaN if it is learned


# A setting's constants array has the fields after ``round``, followed by the parameter values.
PROBLEM_CONSTANT_COUNT = len(ProblemView._fields) - 1
