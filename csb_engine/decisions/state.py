"""The aggregate state of a decision, which is stored so that opening need not replay the log."""

from __future__ import annotations

import math
import secrets
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import Struct, field

from csb_engine.decisions.confidence_sequence import ErrorLevels, compute_confidence_interval
from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.utils.formatting import remove_rounding_error

VerdictStatus = Literal["open", "found", "none"]
VerdictScope = Literal["population", "item_set"]
_CHECKPOINT_GROWTH_FACTOR = 1.1
_COST_TOLERANCE = 1e-6  # relative; a sum of squares resolves no smaller standard deviation


@dataclass(frozen=True, slots=True)
class Verdict:
    """The result of the stopping rule for the outcomes so far.

    Attributes:
        status: "found" if ``action`` is shown to be the cheapest that reaches the threshold,
            "none" if no action exceeds the threshold by the margin, and otherwise "open".
        action: The names of the action's arms. Empty unless ``status`` is "found".
        reopened: Whether ``status`` is "open" again after it was "found" or "none".
        scope: "item_set" if the means are over the decision's fixed items, and "population" if
            they are over all items like those that were tried.
    """

    status: VerdictStatus = "open"
    action: tuple[str, ...] = ()
    reopened: bool = False
    scope: VerdictScope = "population"


class Checkpoint(NamedTuple):
    """An arm's sufficient statistics after the log entry ``entry_number``."""

    entry_number: int
    trial_count: int
    reward_sum: float
    sum_of_squares: float


class PostHocChange(NamedTuple):
    """A change of the criteria or the arms that was made after ``trial_count`` > 0 outcomes."""

    entry_number: int
    note: str
    trial_count: int


class OutcomeSums(NamedTuple):
    """The sums over some outcomes of one arm. Rewards are normalised to [0, 1].

    Attributes:
        trial_count: The number of independent outcomes, in which an item counts once.
        total_cost: What was paid, also for repeated items and for failed trials that gave a cost.
        cost_count: The number of the ``trial_count`` outcomes whose cost was measured.
    """

    trial_count: int
    reward_sum: float
    sum_of_squares: float
    total_cost: float
    failure_count: int = 0
    cost_count: int = 0
    cost_sum: float = 0.0
    cost_sum_of_squares: float = 0.0


class OpenTrial(Struct, omit_defaults=True):
    """A trial with an id that is pending, or that finished before an earlier one of its arm.

    Attributes:
        item: Its item in the item set, or None at population scope.
        ask_time: When it was scheduled, in Unix seconds.
        earlier_count: Its arm's ``trial_count`` at that time.
        expiry_time: When it expires, if its caller gave a timeout.
        held_reward: Its normalised reward, if it finished before an earlier trial.
    """

    id: str
    item: str | None
    ask_time: float
    earlier_count: int
    expiry_time: float | None = None
    held_reward: float | None = None


class ArmState(Struct, omit_defaults=True):
    """The sufficient statistics and the scheduling counters of one arm.

    Attributes:
        price: The cost of one trial that the user stated, or None if it is to be measured.
        is_price_fixed: Whether ``price`` was set after costs were measured, and overrides them.
        cost_count: The number of measured costs in ``cost_sum`` and ``cost_sum_of_squares``.
        pending_count: The trials that are scheduled and not recorded, with or without an id.
        open_trials: Those with an id, and the held ones, in the order of their scheduling.
        costless_count: The scheduled trials that gave no cost while the arm's was unknown.
        next_trial_number: The item of the next trial with an id, at population scope.
        reward_sum: The sum of the rewards, each normalised to [0, 1].
        sum_of_squares: The sum of their squares.
        failure_count: The trials that failed to run, which ``trial_count`` excludes.
        checkpoints: One for each time that ``trial_count`` grew by a tenth.
        consecutive_failures: The trials that failed to run since the last outcome.
        last_failure_attempt: The decision's ``attempt_count`` after the last of them.
        last_ask_attempt: When serving, ``attempt_count`` when the arm was last scheduled.
        timed_out_count: How many of the pending trials had timed out at that point.
    """

    price: float | None = field(name="cost")
    is_retired: bool = False
    trial_count: int = 0
    reward_sum: float = 0.0
    sum_of_squares: float = 0.0
    total_cost: float = 0.0
    failure_count: int = 0
    pending_count: int = 0
    checkpoints: list[Checkpoint] = field(default_factory=list)
    consecutive_failures: int = 0
    last_failure_attempt: int = 0
    last_ask_attempt: int = 0
    timed_out_count: int = 0
    is_price_fixed: bool = False
    cost_count: int = 0
    cost_sum: float = 0.0
    cost_sum_of_squares: float = 0.0
    open_trials: list[OpenTrial] = field(default_factory=list)
    costless_count: int = 0
    next_trial_number: int = 0

    @property
    def cost_variance(self) -> float:
        """The variance of the measured costs, of which there must be some."""
        mean = self.cost_sum / self.cost_count
        return max(0.0, self.cost_sum_of_squares / self.cost_count - mean * mean)

    @property
    def is_cost_measured(self) -> bool:
        """Whether ``cost`` depends on trials. Costs that equal ``price`` are no measurement."""
        if self.price is None or self.is_price_fixed or not self.cost_count:
            return self.price is None
        deviation = abs(self.cost_sum / self.cost_count - self.price) + math.sqrt(
            self.cost_variance
        )
        return deviation > _COST_TOLERANCE * self.price

    @property
    def is_cost_known(self) -> bool:
        return self.price is not None or self.cost_count > 0

    @property
    def cost(self) -> float:
        """The cost that orders the arms. An unknown one is 0, since the arm may be the cheapest."""
        if self.cost_count and self.is_cost_measured:
            return remove_rounding_error(self.cost_sum / self.cost_count)
        return self.price or 0.0

    @property
    def mean(self) -> float:
        return self.reward_sum / self.trial_count if self.trial_count else math.nan

    @property
    def squared_deviation_sum(self) -> float:
        if not self.trial_count:
            return 0.0
        return max(0.0, self.sum_of_squares - self.reward_sum * self.mean)

    def compute_interval(self, error_levels: ErrorLevels) -> tuple[float, float]:
        """Return bounds on the mean at population scope, whatever the pending trials will give."""
        count, total, squares = self.trial_count, self.reward_sum, self.sum_of_squares
        if not self.open_trials:
            return compute_confidence_interval(count, total, squares, error_levels)
        held = {
            index: trial.held_reward
            for index, trial in enumerate(self.open_trials)
            if trial.held_reward is not None
        }
        prefix_low, prefix_high = compute_confidence_interval(
            count - len(held),
            total - math.fsum(held.values()),
            squares - math.fsum(reward * reward for reward in held.values()),
            error_levels,
        )
        # The held rewards count too if each overtaken trial counts against the bound.
        overtaken = max(held, default=-1) + 1 - len(held)
        low, _ = compute_confidence_interval(count + overtaken, total, squares, error_levels)
        _, high = compute_confidence_interval(
            count + overtaken, total + overtaken, squares + overtaken, error_levels
        )
        return max(prefix_low, low), min(prefix_high, high)

    def _add_sums(self, sums: OutcomeSums, sign: int) -> None:
        self.trial_count += sign * sums.trial_count
        self.reward_sum += sign * sums.reward_sum
        self.sum_of_squares += sign * sums.sum_of_squares
        self.total_cost += sign * sums.total_cost
        if sums.cost_count:
            self.cost_count += sign * sums.cost_count
            self.cost_sum += sign * sums.cost_sum
            self.cost_sum_of_squares += sign * sums.cost_sum_of_squares

    def add_outcomes(self, entry_number: int, sums: OutcomeSums) -> None:
        """Add ``sums``, except for their ``failure_count``."""
        self._add_sums(sums, 1)
        if not sums.trial_count:
            return
        self.consecutive_failures = 0
        last_count = self.checkpoints[-1].trial_count if self.checkpoints else 0
        if self.trial_count >= _CHECKPOINT_GROWTH_FACTOR * last_count:
            self.checkpoints.append(
                Checkpoint(entry_number, self.trial_count, self.reward_sum, self.sum_of_squares)
            )

    def add_failures(self, failure_count: int, attempt_count: int) -> None:
        """Add trials that failed to run. A negative ``failure_count`` removes them."""
        self.failure_count += failure_count
        self.consecutive_failures = max(0, self.consecutive_failures + failure_count)
        if failure_count > 0:
            self.last_failure_attempt = attempt_count + failure_count

    def remove_outcomes(self, entry_number: int, sums: OutcomeSums) -> None:
        """Revert the call of ``add_outcomes`` that had these arguments."""
        previous_cost = self.total_cost
        self._add_sums(sums, -1)
        # Subtraction leaves rounding errors.
        if not self.trial_count:
            self.reward_sum = self.sum_of_squares = 0.0
        if not self.cost_count:
            self.cost_sum = self.cost_sum_of_squares = 0.0
        if self.total_cost < 1e-12 * previous_cost:
            self.total_cost = 0.0
        earlier = [point for point in self.checkpoints if point.entry_number < entry_number]
        self.checkpoints = earlier + [
            Checkpoint(
                point.entry_number,
                point.trial_count - sums.trial_count,
                point.reward_sum - sums.reward_sum,
                point.sum_of_squares - sums.sum_of_squares,
            )
            for point in self.checkpoints
            if point.entry_number > entry_number
        ]


class DecisionState(Struct, omit_defaults=True):
    """The criteria, the arms and the verdict.

    Attributes:
        previous_verdict: A "found" or "none" verdict that ``verdict`` has overturned.
        queued_arms: The arms of the current round that are still to be scheduled.
        dirty_arms: The arms whose changes the storage has yet to write.
        first_item_entry: The first log entry that has an item, or 0.
        first_sampled_entry: The first log entry that followed the item set's order, or 0.
        last_reset_failure_entry: The failures up to this log entry no longer abandon an item.
        item_revision: Changes when the log's earlier entries take another meaning.
    """

    criteria: DecisionCriteria
    arms: dict[str, ArmState] = field(default_factory=dict)
    verdict: Verdict = field(default_factory=Verdict)
    previous_verdict: Verdict | None = None
    queued_arms: list[str] = field(default_factory=list)
    post_hoc_changes: list[PostHocChange] = field(default_factory=list)
    undone_trial_count: int = 0
    dirty_arms: set[str] = field(default_factory=set)
    first_item_entry: int = 0
    first_sampled_entry: int = 0
    last_reset_failure_entry: int = 0
    item_revision: str = ""

    def get_arm_for_update(self, name: str) -> ArmState:
        self.dirty_arms.add(name)
        return self.arms[name]

    @property
    def active_costs(self) -> dict[str, float]:
        """The costs of the arms that are not retired."""
        return {name: arm.cost for name, arm in self.arms.items() if not arm.is_retired}

    @property
    def has_measured_costs(self) -> bool:
        return any(arm.is_cost_measured for arm in self.arms.values() if not arm.is_retired)

    @property
    def trial_count(self) -> int:
        return sum(arm.trial_count for arm in self.arms.values())

    @property
    def attempt_count(self) -> int:
        """The number of trials, including those that failed to run."""
        return sum(arm.trial_count + arm.failure_count for arm in self.arms.values())

    @property
    def total_cost(self) -> float:
        return math.fsum(arm.total_cost for arm in self.arms.values())

    def invalidate_item_table(self) -> None:
        """Make every process reread its item table. A counter could repeat after a restore."""
        self.item_revision = secrets.token_hex(8)

    def update_verdict(self, status: VerdictStatus, action: tuple[str, ...]) -> None:
        """Set ``verdict``, and keep one that it overturns as ``previous_verdict``."""
        if (status, action) == (self.verdict.status, self.verdict.action):
            return
        if self.verdict.status != "open":
            self.previous_verdict = self.verdict
        self.verdict = Verdict(status, action, status == "open", self.verdict.scope)
        if self.verdict == self.previous_verdict:
            self.previous_verdict = None
