"""Small experiments for tests: fixed ones, and seeded random ones with frequent edge cases."""

import sys
from pathlib import Path

import numpy as np

from csb_engine.model.arms import Arm, Histogram
from csb_engine.model.experiment import Experiment, Sweep
from csb_engine.model.objective import ReferenceArm
from csb_engine.policies.registry import POLICIES
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.runner import Simulation, compile_kernels, run_to_completion


def create_bernoulli_arm(name, cost, success_probability):
    return Arm(name, cost, Histogram((0.0, 1.0), (1 - success_probability, success_probability)))


BERNOULLI_ARMS = (
    create_bernoulli_arm("Cheap", 0.1, 0.4),
    create_bernoulli_arm("Fair", 0.4, 0.65),
    create_bernoulli_arm("Good", 0.9, 0.9),
)


def create_small_experiment(**changes):
    sweeps = (Sweep(("ucb",), (1, 2)),)
    defaults = {
        "arms": BERNOULLI_ARMS,
        "sweeps": sweeps,
        "horizon": 2000,
        "runs": 8,
        "threshold": 0.6,
    }
    return Experiment(**defaults | changes)


def run_experiment(experiment, threads=None):
    return run_to_completion(SimulationResults.from_plan(SimulationPlan(experiment)), threads)


def create_random_arms(rng):
    arm_count = int(rng.choice([1, 2, 3, 5, 8]))
    reward_supports = [
        (0.0, 1.0),
        (1.0, 2.0, 3.0, 4.0, 5.0),
        (0.0, 12.5, 70.0, 100.0),
        (-2.0, 0.1, 0.7),
    ]
    rewards = reward_supports[rng.integers(len(reward_supports))]
    has_tied_costs = rng.random() < 0.5
    arms = []
    for index in rng.permutation(arm_count):
        weights = rng.dirichlet(np.ones(len(rewards)))
        if rng.random() < 0.15:
            weights = np.eye(len(rewards))[rng.integers(len(rewards))]
        cost = rng.integers(1, 5) / 10 if has_tied_costs else rng.random()
        arms.append(Arm(f"arm {index}", float(cost), Histogram(rewards, tuple(weights.tolist()))))
    return tuple(arms)


def create_random_experiment(rng, policy, max_arms, horizons, allow_known_threshold=True):
    arms = create_random_arms(rng)
    means = [arm.mean for arm in arms]
    threshold_rules = ["best", ReferenceArm(arms[0].name)]
    if allow_known_threshold:
        # At the best mean itself, rounds in which no action is feasible are common.
        threshold_rules += [
            "average",
            max(means),
            max(means),
            float(rng.uniform(min(means), max(means))),
        ]
    threshold = threshold_rules[rng.integers(len(threshold_rules))]
    is_relative_threshold = threshold in threshold_rules[:2]
    return Experiment(
        arms,
        (
            Sweep(
                (policy,),
                (max_arms,),
                (float(rng.choice([0.02, 0.3, 1, 4])),) if policy in POLICIES_WITH_L else (1.0,),
            ),
        ),
        horizon=int(rng.choice(horizons)),
        runs=1,
        seed=int(rng.integers(10**6)),
        threshold=threshold,
        subsidy=float(rng.choice([0, 0.05, 0.3])) if is_relative_threshold else 0.0,
        points=1,
    )


POLICIES_WITH_L = ("ucb", "hoeffding", "klucb", "adaptive", "eager")


DATA_DIRECTORY = Path(__file__).parent / "data"
CSB_COMMAND = [
    sys.executable,
    "-c",
    "import sys; from csb_engine.cli import main; sys.exit(main())",
]


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def run_partially(experiment, target_round):
    with Simulation(SimulationResults.from_plan(SimulationPlan(experiment))) as simulation:
        while simulation.results.completed_rounds < target_round:
            simulation.advance(target_round)
        return simulation.results


def warm_up_kernels(worker_index, worker_count):
    sweeps = [
        Sweep((name,), (max_arms,))
        for max_arms in (1, "mix")
        for name, policy in POLICIES.items()
        if max_arms == 1 or not policy.get_unsupported_reason("max_arms")
    ]
    if worker_sweeps := tuple(sweeps[worker_index::worker_count]):
        compile_kernels(
            SimulationPlan(create_small_experiment(sweeps=worker_sweeps, threshold="best"))
        )
