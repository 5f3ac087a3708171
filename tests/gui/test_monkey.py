"""Seeded random input. An exception, a Qt warning or a leaked thread fails the test."""

import gc
import os
import sys
from dataclasses import replace

import pytest
from factories import create_small_experiment
from monkey import MonkeyTester

import csb_engine as csb
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.results import SimulationResults
from csb_gui.desktop import dialogs

SEEDS = range(*map(int, os.environ.get("MONKEY_SEEDS", "2").split(",")))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_actions(gui, monkeypatch, tmp_path, seed):
    monkey, plan_ids = MonkeyTester(gui, seed, tmp_path), set()
    gui.window.finish_startup(str(tmp_path / "start.csb"))
    monkeypatch.setattr(dialogs, "ask_question", monkey.answer_dialog)
    monkeypatch.setattr(gui, "choose_path", monkey.choose_path)
    gui.document.results_changed.connect(lambda: plan_ids.add(id(gui.document.displayed_plan)))
    monkey.timer.start()
    # The experiment may be invalid for many actions, so continue until there are enough results.
    for action_index in range(6000):
        if action_index >= 1200 and len(plan_ids) > 10:
            break
        monkey.perform_random_action()
    monkey.timer.stop()
    assert len(plan_ids) > 10
    gui.open_experiment(create_small_experiment())
    assert gui.run_experiment().is_complete


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_random_actions_on_an_item_set(gui, monkeypatch, tmp_path, seed):
    monkey, commands = MonkeyTester(gui, seed, tmp_path), gui.window.decision_commands
    monkeypatch.setattr(dialogs, "ask_question", monkey.answer_dialog)
    monkeypatch.setattr(gui, "choose_path", monkey.choose_path)
    path, costs = tmp_path / "items.csbd", {"nano": None, "mini": 0, "large": 5}
    csb.Decision.create(path, costs, "best", subsidy=0.1, items=["q0001", "q0002", "1"]).close()
    monkey.timer.start()
    for _ in range(50):
        if not (commands.view and commands.view.isVisible()):
            commands.open_decision(path)
        gui.press_keys(monkey.rng.choice(["S", "F", "X", "Escape", "Escape"]))
        monkey.perform_random_action()
    commands.flush_changes()
    monkey.timer.stop()
    with csb.Decision.open(path) as decision:
        assert decision.log()
        assert decision.trials <= len(decision.arms) * len(decision.items)


def test_two_hundred_reruns_do_not_grow_memory(gui):
    gui.open_experiment(create_small_experiment(horizon=300))
    gui.press_keys("Ctrl+Shift+R")

    def rerun_and_measure(seeds):
        for seed in seeds:
            gui.document.apply_edit("seed", replace(gui.document.experiment, seed=seed))
            gui.wait_until(
                lambda: (
                    not gui.document.has_stale_results
                    and gui.document.results
                    and gui.document.results.is_complete
                )
            )
        gc.collect()
        live_object_ids = {
            id(instance)
            for instance in gc.get_objects()
            if type(instance) in (SimulationResults, SimulationPlan)
        }
        return len(live_object_ids), sys.getallocatedblocks()

    baseline_counts, final_counts = (
        rerun_and_measure(range(1, 30)),
        rerun_and_measure(range(30, 230)),
    )
    assert final_counts[0] <= baseline_counts[0] + 2
    # Each edit retains an undo command, which is a few small objects.
    assert final_counts[1] - baseline_counts[1] < 200 * 40
