"""The values that the paper reports, for comparison with the results of its presets."""

from __future__ import annotations

from csb_engine.model.builtin_arms import load_builtin_arms
from csb_engine.model.experiment import Experiment, Sweep

_PRESET_RUN_COUNT = 100
_PAPER_SWEEPS = {
    "paper-arms": Sweep(("ucb",), max_arms=(1, 2, 3)),
    "paper-l": Sweep(("ucb",), max_arms=(3,), l=(1.0, 2.0, 4.0)),
}
# (cost regret, reward regret) by setting. For l = 2 and l = 4 the paper shows only curves.
_REPORTED_REGRETS = {
    "paper-arms": ((485.6, 1338.9), (47.3, 2232.1), (2.0, 2216.2)),
    "paper-l": ((2.0, 2216.2),),
}
# The number of the paper's figure, by the key of the chart that is its counterpart.
_FIGURE_NUMBERS = {
    "paper-arms": {
        "cost": 1,
        "cost_regret": 2,
        "received_reward_1": 3,
        "received_reward_2": 4,
        "received_reward_3": 5,
        "reward_regret": 6,
    },
    "paper-l": {"cost_regret": 7, "reward_regret": 8},
}


def _find_paper_preset(experiment: Experiment) -> str:
    """Return the name of the paper preset that equals ``experiment``, or "".

    ``experiment`` may have more runs than the preset.
    """
    runs = max(experiment.runs, _PRESET_RUN_COUNT)
    for name, sweep in _PAPER_SWEEPS.items():
        preset = Experiment(load_builtin_arms("movielens-1m"), (sweep,), runs=runs)
        if preset.canonical == experiment.canonical:
            return name
    return ""


def get_reported_regrets(experiment: Experiment) -> tuple[tuple[float, float], ...] | None:
    return _REPORTED_REGRETS.get(_find_paper_preset(experiment))


def get_paper_figure_numbers(experiment: Experiment) -> dict[str, int]:
    return _FIGURE_NUMBERS.get(_find_paper_preset(experiment), {})
