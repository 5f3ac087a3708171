"""The objective and the action space that simulations and decisions share."""

import pytest

from csb_engine import InputError, ReferenceArm
from csb_engine.model.actions import ActionSpace, check_action_count
from csb_engine.model.objective import Objective

MEANS = {"a": -2.0, "b": 1.0, "c": 4.0}


@pytest.mark.parametrize(
    ("threshold", "subsidy", "lower_is_better", "expected"),
    [
        (3, 0, False, 3),
        ("average", 0, False, 1),
        ("best", 0.25, False, 3),
        ("best", 0.25, True, -1.5),
        (ReferenceArm("a"), 0.25, False, -2.5),
        (ReferenceArm("c"), 0.25, True, 5),
        (ReferenceArm("absent"), 0, False, None),
    ],
)
def test_threshold_is_resolved_from_means(threshold, subsidy, lower_is_better, expected):
    objective = Objective(threshold, subsidy, (-5, 6), lower_is_better=lower_is_better)
    assert objective.resolve_threshold(MEANS) == expected
    signed_means = {name: objective.reward_sign * mean for name, mean in MEANS.items()}
    signed_threshold = objective.to_maximisation().resolve_threshold(signed_means)
    assert signed_threshold == (expected and objective.reward_sign * expected)


@pytest.mark.parametrize(
    ("changes", "field"),
    [({"subsidy": 0.1}, "subsidy"), ({"reward_range": (1, 0)}, "reward_range")],
)
def test_inconsistent_objective_sets_the_error_field(changes, field):
    with pytest.raises(InputError) as error:
        Objective(0.5, **changes)
    assert error.value.field == field


def test_threshold_text_follows_direction_and_sign():
    assert "90%" in Objective("best", 0.1).format_threshold()
    assert "110%" in Objective("best", 0.1, lower_is_better=True).format_threshold()
    signed_objective = Objective("best", 0.1, (-1, 1))
    assert "90%" not in signed_objective.format_threshold()
    assert "90%" in signed_objective.format_threshold(abbreviate=True)


def test_action_space_orders_and_groups_actions_by_cost():
    actions = ActionSpace({"c": 0.3, "a": 0.1, "b": 0.2}, max_arms=2)
    names = ["".join(actions.get_arm_names(action)) for action in range(6)]
    assert names == ["a", "ab", "b", "ac", "bc", "c"]
    assert actions.first_with_same_cost.tolist() == [0, 1, 2, 2, 4, 5]
    assert actions.last_with_same_cost.tolist() == [0, 1, 3, 3, 4, 5]
    assert actions.compute_averages([1, 2, 5]).tolist() == [1, 1.5, 2, 3, 3.5, 5]
    assert actions.get_arm_weights(0).tolist() == [1, 0.5, 0, 0.5, 0, 0]
    assert [actions.find_action_index(arms) for arms in ([2, 0], [2])] == [3, 5]


def test_action_count_limit_is_inclusive():
    check_action_count(4, 2, 10)
    with pytest.raises(InputError) as error:
        check_action_count(4, 2, 9)
    assert error.value.field == "max_arms"
