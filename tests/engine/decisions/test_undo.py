"""After any undo, the state follows from the entries that are not undone."""

import itertools
import random

import pytest

from csb_engine import Decision, InputError

COSTS = {"nano": 0.1, "mini": 0.4}


@pytest.fixture(params=["memory", "file"])
def decision(request, tmp_path):
    path = tmp_path / "models.csbd" if request.param == "file" else None
    with Decision.create(path, COSTS, 0.85) as decision:
        yield decision


def get_arm_states(decision):
    return {arm.name: (arm.cost, arm.status == "retired") for arm in decision.get_summary().arms}


def test_threshold_changes_undone_oldest_first_restore_the_initial_value(decision):
    decision.change(threshold=0.7)
    decision.change(threshold=0.6)
    decision.undo(1)
    assert decision.criteria.threshold == 0.6
    decision.undo(2)
    assert decision.criteria.threshold == 0.85


@pytest.mark.parametrize("seed", range(20))
def test_state_equals_a_replay_of_the_remaining_entries(seed):
    generator, unique_values = random.Random(seed), itertools.count(1)
    decision = Decision.create(None, COSTS | {"large": 10}, 0.85)
    assignments = {}
    expected = initial = {"threshold": 0.85, "confidence": 0.95, "cost": 0.1, "retired": False}
    for _ in range(30):
        value = 0.5 + next(unique_values) / 100
        operation = generator.choice(["threshold", "both", "cost", "retired", "undo", "undo"])
        if operation == "undo":
            if assignments:
                del assignments[decision.undo(generator.choice(list(assignments))).number]
        else:
            if operation in ("threshold", "both"):
                values = {"threshold": value} | (
                    {"confidence": value} if operation == "both" else {}
                )
                decision.change(**values)
            elif operation == "cost":
                decision.reprice("nano", value)
                values = {"cost": value}
            elif expected["retired"]:
                decision.add("nano", value)
                values = {"cost": value, "retired": False}
            else:
                decision.retire("nano")
                values = {"retired": True}
            assignments[len(decision.log())] = values
        expected = initial | {k: v for values in assignments.values() for k, v in values.items()}
        criteria = decision.criteria
        actual = criteria.threshold, criteria.confidence, *get_arm_states(decision)["nano"]
        assert actual == tuple(expected.values())


@pytest.mark.parametrize("order", [*itertools.permutations([1, 2, 3])])
def test_an_added_arm_disappears_with_the_last_entry_that_refers_to_it(decision, order):
    initial = get_arm_states(decision)
    decision.add("tiny", 0.01)
    decision.reprice("tiny", 0.02)
    decision.tell("tiny", 1)
    for count, number in enumerate(order[:2], 1):
        decision.undo(number)
        undone = order[:count]
        assert get_arm_states(decision)["tiny"] == (0.01 if 2 in undone else 0.02, 1 in undone)
    decision.undo(order[2])
    assert get_arm_states(decision) == initial


def test_an_undo_that_leaves_invalid_criteria_changes_nothing(decision):
    decision.change(threshold="best")
    decision.change(subsidy=0.1)
    with pytest.raises(InputError) as error:
        decision.undo(1)
    assert error.value.field == "subsidy"
    assert (decision.criteria.threshold, decision.criteria.subsidy) == ("best", 0.1)
    assert not any(entry.undone for entry in decision.log())
