"""The lesson's simulations. They may compile kernels, so call them on a background thread."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from csb_engine.analysis.convergence import classify_final_actions
from csb_engine.model.experiment import Experiment, Sweep
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.replay import ReplayFrame, RunReplay
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.runner import run_to_completion
from csb_engine.utils.progress import ProgressCallback

GREEDY_SETTING_INDEX, UCB_SETTING_INDEX = 0, 1  # in ``GreedyStudy.results``
_HORIZON_MULTIPLIERS = (1, 4, 20, 100)  # times the paper's horizon


def _run_experiment(experiment: Experiment, progress: ProgressCallback | None) -> SimulationResults:
    return run_to_completion(
        SimulationResults.from_plan(SimulationPlan(experiment)), progress=progress
    )


@dataclass(frozen=True)
class GreedyStudy:
    """Results of greedy and UCB on a game's arms, and the last frame of each in one run."""

    results: SimulationResults
    run_index: int
    frames: tuple[ReplayFrame, ...]


def run_greedy_study(
    game_experiment: Experiment, progress: ProgressCallback | None = None
) -> GreedyStudy:
    """Run greedy and UCB on the arms of ``game_experiment``, and replay one run of each.

    That run is the first in which greedy ends on a feasible but suboptimal arm, or else run 0.
    """
    sweeps = (Sweep(("greedy", "ucb")),)
    results = _run_experiment(
        replace(game_experiment, sweeps=sweeps, horizon=1000, runs=200), progress
    )
    is_feasible, is_optimal = classify_final_actions(results, GREEDY_SETTING_INDEX)
    run_index, frames = int(np.argmax(is_feasible & ~is_optimal)), []
    for setting_index in (GREEDY_SETTING_INDEX, UCB_SETTING_INDEX):
        replay = RunReplay(results.plan, setting_index, run_index)
        replay.advance_to(replay.horizon)
        frames.append(replay.get_frame(replay.horizon))
    return GreedyStudy(results, run_index, tuple(frames))


@dataclass(frozen=True)
class PaperStudy:
    """Results of the paper's experiment, and of its last setting at longer horizons."""

    original_experiment: Experiment
    results: SimulationResults
    long_horizon_results: SimulationResults


def run_paper_study(
    paper_experiment: Experiment, seed: int, progress: ProgressCallback | None = None
) -> PaperStudy:
    (sweep,), seeded_experiment = paper_experiment.sweeps, replace(paper_experiment, seed=seed)
    horizons = tuple(paper_experiment.horizon * factor for factor in _HORIZON_MULTIPLIERS)
    long_horizon_sweep = replace(sweep, max_arms=sweep.max_arms[-1:], horizon=horizons)
    long_horizon_experiment = replace(
        seeded_experiment, sweeps=(long_horizon_sweep,), points=len(horizons)
    )
    return PaperStudy(
        paper_experiment,
        _run_experiment(seeded_experiment, progress),
        _run_experiment(long_horizon_experiment, progress),
    )
