"""Final regrets against independent implementations.

The ``movielens-1m`` rows come from ``tests/benchmarks/baseline.py``, and the ``iclr-movielens``
rows from the ICLR authors' own code (github.com/ishank-juneja/bandits-with-costs, f548a9e).
"""

import csv
import math
from pathlib import Path

import pytest
from factories import run_experiment

from csb_engine.model.builtin_arms import load_builtin_arms
from csb_engine.model.experiment import Experiment, Sweep
from csb_engine.model.objective import ReferenceArm
from csb_engine.simulation.quantities import COST_REGRET, REWARD_REGRET

ROWS = list(csv.DictReader((Path(__file__).parents[2] / "data/reference.csv").read_text().split()))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: "-".join(list(row.values())[:7]))
def test_final_regrets_match_the_reference_values(row):
    is_paper_setting, rule = row["arms"] == "movielens-1m", row["threshold"]
    sweeps = (Sweep((row["policy"],), (int(row["max_arms"]),), (float(row["l"]),)),)
    experiment = Experiment(
        load_builtin_arms(row["arms"]),
        # Three arms a round set the reference cost of all the paper's settings.
        sweeps + (Sweep(("ucb",), (3,)),) * (is_paper_setting and row["max_arms"] != "3"),
        horizon=int(row["horizon"]),
        runs=1500 if is_paper_setting else 100,
        threshold=ReferenceArm(rule[4:]) if rule.startswith("arm:") else rule,
        subsidy=float(row["subsidy"]),
        points=1,
    )
    results = run_experiment(experiment)
    assert results.plan.resolved_settings[0].reference_cost == float(row["optimal_cost"])
    for regret in (COST_REGRET, REWARD_REGRET):
        mean, sd = float(row[f"{regret.key}_mean"]), float(row[f"{regret.key}_sd"])
        actual_sd = results.get_curve(0, regret, "sd")[-1]
        standard_error = math.sqrt(sd**2 / int(row["runs"]) + actual_sd**2 / experiment.runs)
        # The authors' code differs by single pulls at the ends of phases.
        tolerance = 0.005 if is_paper_setting else 0.01 * mean + 3
        assert results.get_curve(0, regret)[-1] == pytest.approx(
            mean, abs=4 * standard_error + tolerance
        )
