"""The contents of a session in memory."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from csb_engine.model.experiment import Experiment
from csb_engine.simulation.results import SimulationResults


@dataclass(frozen=True)
class HistoryEntry:
    """Named results in History. Pinned results are drawn behind later ones unless hidden."""

    name: str
    results: SimulationResults
    is_pinned: bool = False
    is_hidden: bool = False


@dataclass(frozen=True)
class Session:
    """Everything that a session file stores.

    Attributes:
        experiment: The experiment being edited.
        results: The current results. They have their own experiment, which may be an older one.
        history: The History entries, oldest first.
        view_state: JSON values that describe the window's view. They never affect a result.
        last_result_number: The last N that History used in a name “Result N”.
    """

    experiment: Experiment
    results: SimulationResults | None = None
    history: tuple[HistoryEntry, ...] = ()
    view_state: dict[str, Any] = field(default_factory=dict)
    last_result_number: int = 0
