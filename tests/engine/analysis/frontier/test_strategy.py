import json
import random
from collections import Counter

import pytest

from csb_engine import InputError, Strategy

ROUTING = Strategy(
    "routing", {"small": 0.25, "large": 0.75}, {"7": {"small": 1.0}, "": {"=ü\n": 1.0}}
)
CASCADE = Strategy("cascade", cascade=("a", "b", "c"))


def test_select_arm_uses_the_segments_weights_or_the_default_mix():
    assert ROUTING.select_arm("7") == ROUTING.select_arm(7) == "small"
    assert ROUTING.select_arm() == "=ü\n"
    rng = random.Random(0)
    counts = Counter(ROUTING.select_arm("unseen", rng) for _ in range(4000))
    assert counts == pytest.approx({"small": 1000, "large": 3000}, abs=120)


@pytest.mark.parametrize(("accepted", "expected"), [("A", "a"), ("B", "ab"), ("", "abc")])
def test_a_cascade_stops_at_the_first_accepted_answer(accepted, expected):
    checked = []

    def check_answer(answer):
        checked.append(answer.lower())
        return answer == accepted

    assert CASCADE.run_cascade(str.upper, check_answer) == (expected[-1], expected[-1].upper())
    assert checked == list(expected[:2])


def test_each_kind_rejects_the_other_kinds_method():
    with pytest.raises(InputError):
        CASCADE.select_arm("7")
    with pytest.raises(InputError):
        ROUTING.run_cascade(str, bool)


@pytest.mark.parametrize("strategy", [ROUTING, CASCADE])
def test_a_saved_strategy_loads_unchanged(strategy, tmp_path):
    strategy.save(tmp_path / "s.json")
    assert Strategy.load(tmp_path / "s.json") == strategy


@pytest.mark.parametrize(
    "changes",
    [
        {"format": 2},
        {"kind": "cascade"},
        {"kind": "other"},
        {"weights": {}},
        {"weights": {"a": 1.5, "b": -0.5}},
        {"segment_weights": {"x": {"a": 0.5}}},
    ],
)
def test_an_invalid_file_is_rejected(changes, tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(json.loads(ROUTING.to_json()) | changes))
    with pytest.raises(InputError):
        Strategy.load(tmp_path / "s.json")
