import numpy as np
import pytest

from csb_engine.editing import arm_edits as edits
from csb_engine.model.arms import Arm, Histogram
from csb_engine.utils.errors import InputError

STARS = (1.0, 2.0, 3.0, 4.0, 5.0)
ARMS = (
    Arm("Children's", 0.2, Histogram(STARS, (1, 2, 4, 2, 1), True)),
    Arm("Drama", 0.5, Histogram(STARS, (0, 0, 1, 2, 1), True)),
    Arm("War", None, Histogram((2.0,), (1,))),
)


def get_names(arms):
    return [arm.name for arm in arms]


def test_added_arm_has_a_unique_name_no_cost_and_the_median_mean():
    arms = edits.add_arm(edits.add_arm(ARMS))
    assert get_names(arms[3:]) == ["New arm", "New arm 2"]
    assert (arms[3].cost, arms[3].mean, arms[3].histogram.count) == (None, 3, None)
    assert edits.add_arm(())[0].mean == 0.5


def test_rename_duplicate_and_remove():
    arms = edits.duplicate_arm(edits.rename_arm(ARMS, 1, " Film\nnoir "), 1)
    assert get_names(arms) == ["Children's", "Film noir", "Film noir copy", "War"]
    assert get_names(edits.remove_arms(arms, {0, 2})) == ["Film noir", "War"]


@pytest.mark.parametrize(
    ("edit", "expected_value"),
    [
        (lambda: edits.rename_arm(ARMS, 0, "War"), "War"),
        (lambda: edits.rename_arm(ARMS, 0, " "), "“”"),
        (lambda: edits.rename_arm(ARMS, 0, "a\0"), "x00"),
        (lambda: edits.remove_arms(ARMS, range(3)), None),
        (lambda: edits.set_cost(ARMS, 0, -1), "Children's.*-1"),
        (lambda: edits.set_mean(ARMS, 0, 5.5), "1 to 5.*5.5"),
        (lambda: edits.set_mean(ARMS, 0, float("nan")), "1 to 5.*nan"),
        (
            lambda: edits.assign_proportional_costs((Arm("a", 1, Histogram((-1,), (1,))),)),
            "-1",
        ),
    ],
)
def test_invalid_edit_is_rejected_with_its_value(edit, expected_value):
    with pytest.raises(InputError, match=expected_value) as error:
        edit()
    assert error.value.field == "arms"


def test_set_mean_applies_an_exponential_tilt():
    arm = edits.set_mean(ARMS, 0, 3.7)[0]
    slopes = np.diff(np.log(np.divide(arm.histogram.weights, ARMS[0].histogram.weights)))
    assert slopes == pytest.approx([slopes[0]] * 4)
    assert (arm.modified, arm.histogram.count) == (True, None)
    assert edits.set_mean(ARMS, 0, 3) is ARMS


@pytest.mark.parametrize("row", range(3))
def test_set_mean_is_exact_across_the_reward_range(row):
    for hundredths in range(100, 501, 4):
        assert edits.set_mean(ARMS, row, hundredths / 100)[row].mean == hundredths / 100


def test_explicit_reward_range_allows_a_mean_outside_the_histograms():
    assert edits.set_mean(ARMS, 2, 8, (0, 10))[2].mean == 8


def test_random_costs_depend_on_the_seed_and_not_on_the_order():
    priced_arms = edits.assign_random_costs(ARMS, 7)
    assert (
        priced_arms
        == edits.assign_random_costs(ARMS[::-1], 7)[::-1]
        != edits.assign_random_costs(ARMS, 8)
    )
    assert all(0 < arm.cost <= 1 for arm in priced_arms)


def test_proportional_costs_are_means_divided_by_the_highest():
    assert [arm.cost for arm in edits.assign_proportional_costs(ARMS)] == [0.75, 1, 0.5]


def test_costs_match_exact_or_unambiguous_normalised_names():
    match = edits.apply_costs(ARMS, {"children": 1, "War": 2, "WAR": 3, "Crime": 4})
    assert [arm.cost for arm in match.arms] == [1, 0.5, 2]
    assert (match.matched_names, match.unmatched_names) == (("Children's", "War"), ("Drama",))
    assert match.unused_names == ("WAR", "Crime")
    assert edits.apply_costs(ARMS, {"war": 1, "WAR": 2}).matched_names == ()


def test_only_arms_without_a_cost_inherit_one():
    rewards = ARMS[0].histogram
    imported_arms = (
        Arm("Children", None, rewards),
        Arm("Drama", 9, rewards),
        Arm("War", None, rewards),
    )
    match = edits.inherit_costs(imported_arms, ARMS)
    assert [arm.cost for arm in match.arms] == [0.2, 9, None]
    assert (match.matched_names, match.unmatched_names) == (("Children",), ("War",))
