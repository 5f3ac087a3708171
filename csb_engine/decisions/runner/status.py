"""What a runner reports, and how it is stopped."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

StopReason = Literal["verdict", "max_spend", "blocked", "error", "stopped"]


@dataclass(frozen=True)
class RunnerStatus:
    """The progress or the result of ``Decision.run``.

    Attributes:
        stop_reason: "verdict" if it is settled; "max_spend" if the next trial would exceed that;
            "blocked" if no item is left that could settle it; "error" if trials keep failing or
            give an invalid result; "stopped" on request; and None while new trials may start.
        trials: The number of this run's trials that gave a reward.
        failures: The number of its trials that failed to run or timed out.
        spend: What its trials cost.
        total_spend: What all of the decision's trials cost, which ``max_spend`` limits.
        running_count: The number of its trials in flight.
        foreign_count: The number of other workers' trials in flight.
        error: The cause of the stop reason "error", or else of the latest failure, or "".
    """

    stop_reason: StopReason | None = None
    trials: int = 0
    failures: int = 0
    spend: float = 0.0
    total_spend: float = 0.0
    running_count: int = 0
    foreign_count: int = 0
    error: str = ""


class RunnerControl:
    """Stops a ``Decision.run`` from any thread, or from its ``progress`` callback.

    Attributes:
        is_stopped: Whether ``stop`` or ``abandon`` was called.
        is_abandoned: Whether ``abandon`` was called.
    """

    def __init__(self) -> None:
        self.is_stopped = self.is_abandoned = False

    def stop(self) -> None:
        """Start no more trials. The run returns when those in flight are recorded."""
        self.is_stopped = True

    def abandon(self) -> None:
        """Make the run return without waiting for the trials in flight. Programs are killed."""
        self.is_stopped = self.is_abandoned = True
