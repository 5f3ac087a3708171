"""The initial experiment of a new document: three invented arms to overwrite."""

from csb_engine.model.arms import Arm
from csb_engine.model.experiment import Experiment
from csb_engine.model.histograms import make_two_point_histogram

# (cost, success rate). The first arm is infeasible, and the last is feasible but not the cheapest.
_STARTER_ARMS = {"Basic": (1.0, 0.55), "Standard": (3.0, 0.8), "Premium": (8.0, 0.9)}


def create_starter_experiment() -> Experiment:
    arms = tuple(
        Arm(name, cost, make_two_point_histogram(mean, 0, 1))
        for name, (cost, mean) in _STARTER_ARMS.items()
    )
    return Experiment(arms, horizon=2000, threshold=0.7)
