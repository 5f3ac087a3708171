"""The engine of CSB Lab. The names here are its public API."""

from csb_engine.analysis.frontier.strategy import Strategy
from csb_engine.api.decision import Decision
from csb_engine.api.frontier import Frontier, compute_frontier
from csb_engine.api.loading import load, load_policy
from csb_engine.api.replay import Replay
from csb_engine.api.study import Study, run
from csb_engine.decisions.entries import Outcome
from csb_engine.decisions.item_source import read_items
from csb_engine.decisions.open_trials import Trial
from csb_engine.decisions.runner.status import RunnerControl, RunnerStatus
from csb_engine.importing.results import Question
from csb_engine.importing.sources import read_arms
from csb_engine.importing.spec import ImportSpec
from csb_engine.model.arms import Arm, Histogram
from csb_engine.model.experiment import Experiment, Sweep
from csb_engine.model.objective import ReferenceArm
from csb_engine.model.preset_catalogue import PRESETS
from csb_engine.utils.errors import InputError
from csb_engine.utils.version import VERSION as __version__

__all__ = [
    "PRESETS",
    "Arm",
    "Decision",
    "Experiment",
    "Frontier",
    "Histogram",
    "ImportSpec",
    "InputError",
    "Outcome",
    "Question",
    "ReferenceArm",
    "Replay",
    "RunnerControl",
    "RunnerStatus",
    "Strategy",
    "Study",
    "Sweep",
    "Trial",
    "__version__",
    "compute_frontier",
    "load",
    "load_policy",
    "read_arms",
    "read_items",
    "run",
]
