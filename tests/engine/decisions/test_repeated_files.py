"""No trial counts twice, whether a decision's files are separate batches or running totals."""

import random
from collections import Counter

import pytest

from csb_engine import Decision, InputError, Outcome
from csb_engine.decisions.entries import OutcomeSource
from csb_engine.decisions.repeated_files import AlreadyRecordedError, FileModeRequiredError

COSTS = {"nano": 0.1, "mini": 0.4, "large": 10}


@pytest.fixture(params=["memory", "file"])
def decision(request, tmp_path):
    path = tmp_path / "models.csbd" if request.param == "file" else None
    with Decision.create(path, COSTS, 0.85) as decision:
        yield decision


def create_tally(successes, trials, name="nano"):
    return [Outcome(name, 1, successes), Outcome(name, 0, trials - successes)]


def create_log(row_count, seed=0):
    generator = random.Random(seed)
    return [Outcome(generator.choice([*COSTS]), generator.randint(0, 1)) for _ in range(row_count)]


@pytest.mark.parametrize(("file_mode", "expected"), [("totals", 300), ("batches", 500)])
def test_a_file_that_may_include_another_needs_the_file_mode(decision, file_mode, expected):
    decision.record(create_tally(181, 200), "results.csv")
    with pytest.raises(FileModeRequiredError):
        decision.record(create_tally(272, 300), "results (1).csv")
    assert decision.trials == 200
    decision.record(create_tally(272, 300), "results (1).csv", file_mode=file_mode)
    assert decision.trials == expected


def test_older_totals_after_newer_ones_are_not_added(decision):
    decision.record(create_tally(272, 300), "results (1).csv")
    with pytest.raises(FileModeRequiredError):
        decision.record(create_tally(181, 200), "results.csv")
    with pytest.raises(AlreadyRecordedError):
        decision.record(create_tally(181, 200), "results.csv", file_mode="totals")
    assert decision.trials == 300


def test_files_that_cannot_overlap_need_no_file_mode(decision):
    decision.record(create_tally(14, 20), "results.csv")
    decision.record(create_tally(16, 20), "results.csv")
    decision.record(create_tally(30, 40, "mini"), "results.csv")
    assert decision.trials == 80


def test_equal_small_batches_ask_once_and_the_file_keeps_the_answer(tmp_path):
    with Decision.create(tmp_path / "d.csbd", COSTS, 0.85) as decision:
        decision.record(create_tally(9, 10), "batch.csv")
        with pytest.raises(FileModeRequiredError):
            decision.record(create_tally(9, 10), "batch.csv")
        decision.record(create_tally(9, 10), "batch.csv", file_mode="batches")
    with Decision.open(decision.path) as decision:
        decision.record(create_tally(9, 10), "batch.csv")
        assert decision.trials == 30
        decision.undo(2)  # the answer
        with pytest.raises(FileModeRequiredError):
            decision.record(create_tally(9, 10), "batch.csv")


def test_batches_reject_an_improbable_match(decision):
    log = create_log(60)
    decision.record(log[:40], "log.csv", file_mode="batches")
    decision.record(create_tally(9, 10), OutcomeSource("batch.csv", 1.0))
    for outcomes, source, modified_time, expected_rows in [
        (log[:40], "copy.csv", None, None),
        (log, "log.csv", None, 40),
        (create_tally(9, 10), "batch.csv", 1.0, None),
    ]:
        with pytest.raises(AlreadyRecordedError) as error:
            decision.record(outcomes, OutcomeSource(source, modified_time))
        assert (type(error.value), error.value.row_count) == (AlreadyRecordedError, expected_rows)
    assert decision.record(create_tally(9, 10), OutcomeSource("batch.csv", 2.0)).trials == 10


@pytest.mark.parametrize("seed", range(5))
def test_running_totals_in_any_form_equal_the_last_file(decision, seed):
    generator = random.Random(seed)
    log = [outcome._replace(id=index) for index, outcome in enumerate(create_log(200, seed))]
    for row_count in sorted(generator.choices(range(1, 200), k=8)):
        rows = generator.sample(log[:row_count], row_count)
        anonymous_rows = [row[:2] for row in rows]
        tally = [(*row, count) for row, count in Counter(anonymous_rows).items()]
        decision.record(generator.choice([rows, anonymous_rows, tally]), "f", file_mode="totals")
        expected = Decision.create(None, COSTS, 0.85, outcomes=rows).arms
        assert decision.arms[["trials", "mean"]].equals(expected[["trials", "mean"]])


def test_trials_outside_the_running_totals_stay_separate(decision):
    decision.record(create_tally(9, 10), "totals.csv", file_mode="totals")
    decision.tell("nano", 1)
    decision.record(create_tally(3, 4), "extra.csv", again=True)
    recorded = decision.record(create_tally(18, 20), "totals.csv")
    assert (recorded.trials, recorded.repeated, decision.trials) == (10, 10, 25)


def test_an_unknown_file_mode_is_rejected(decision):
    with pytest.raises(InputError) as error:
        decision.record(create_tally(9, 10), "batch.csv", file_mode="total")
    assert error.value.field == "file_mode"
