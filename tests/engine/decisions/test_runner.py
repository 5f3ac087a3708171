"""``Decision.run`` with functions and programs."""

import os
import sys
import threading
import time
from collections import Counter

import pytest

import csb_engine as csb
from csb_engine.decisions.runner import coordinator, recorder
from csb_engine.decisions.runner.program import parse_result_line

COSTS = {"cheap": 1.0, "good": 2.0}


@pytest.fixture(autouse=True)
def _shorten_waits(monkeypatch):
    monkeypatch.setattr(recorder, "FIRST_BACKOFF_SECONDS", 0.0)
    monkeypatch.setattr(coordinator, "_POLL_INTERVAL_SECONDS", 0.005)


def evaluate(name, item):
    return name == "good"


def create_decision(path=None, costs=COSTS, items=range(200), **criteria):
    return csb.Decision.create(path, costs, 0.5, items=items, **criteria)


def create_tied_decision(cost=1.0, item_count=40):
    """Return a decision that needs every item, and the function of its rewards."""
    decision = create_decision(costs={"a": cost}, items=range(item_count), margin=1e-6)
    return decision, lambda name, item: item % 2


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def count_abandoned(decision):
    return sum(arm.abandoned_count for arm in decision.get_summary().arms)


@pytest.mark.parametrize("items", [range(200), None])
def test_jobs_run_in_parallel_until_the_verdict(items):
    decision, calls, statuses = create_decision(items=items), [], []
    barrier = threading.Barrier(4, timeout=30)

    def evaluate_together(name, item):
        calls.append((name, item))
        if (name, item) in calls[:4]:
            barrier.wait()
        return evaluate(name, item)

    status = decision.run(evaluate_together, n_jobs=4, progress=statuses.append)
    assert (status.stop_reason, decision.verdict.action) == ("verdict", ("good",))
    assert status.trials == decision.trials == len(calls) == len(set(calls))
    assert status.spend == decision.spend == sum(COSTS[name] for name, _ in calls)
    assert (statuses[-1], max(s.running_count for s in statuses)) == (status, 4)
    assert decision.get_summary().pending_count == status.failures == 0
    assert decision.run(evaluate) == csb.RunnerStatus("verdict", total_spend=decision.spend)


@pytest.mark.parametrize("price", [1.0, None])
def test_trials_in_flight_count_against_the_total_spend(price):
    decision, get_reward = create_tied_decision(price)
    for max_spend, expected_spend in (5.5, 5), (12, 12), (3, 12):
        status = decision.run(lambda *trial: (get_reward(*trial), 1), 8, max_spend)
        assert (status.stop_reason, decision.spend) == ("max_spend", expected_spend)


def test_unknown_costs_exceed_the_limit_by_at_most_one_trial():
    decision = create_decision(costs=dict.fromkeys("abcdefgh"))
    assert decision.run(lambda *_: (1, 10), 8, max_spend=15).stop_reason == "max_spend"
    assert decision.spend == 20


def test_another_workers_trials_are_reserved():
    decision, get_reward = create_tied_decision()
    foreign_trials, spends = decision.ask_trials(3, timeout=3600), []

    def record_foreign_trial(status):
        if status.foreign_count == 3 and not status.running_count:
            spends.append(status.total_spend)
            for trial in foreign_trials:
                decision.tell_trial(trial, 0.5)

    decision.run(get_reward, 8, max_spend=10, progress=record_foreign_trial)
    assert (spends, decision.spend) == ([7], 10)


def test_a_dead_workers_trial_blocks_nothing_and_wastes_little(monkeypatch):
    monkeypatch.setattr(coordinator, "LEASE_SECONDS", 0.3)
    decision = create_decision(items=range(5000))
    lost_trial = decision.ask_trial()
    assert decision.run(evaluate).stop_reason == "verdict"
    assert (lost_trial.name, str(lost_trial.item)) in zip(
        decision.results["name"], decision.results["item"], strict=True
    )
    assert decision.trials < 60


def test_two_runners_share_a_file(tmp_path):
    create_decision(tmp_path / "d.csbd", {"a": 1}, range(20), margin=1e-6).close()
    calls, barrier = [], threading.Barrier(2, timeout=30)

    def run_trials():
        def evaluate_once(name, item):
            calls.append(item)
            if item in decision.items[:2]:
                barrier.wait()
            return item % 2

        with csb.Decision.open(tmp_path / "d.csbd") as decision:
            return decision.run(evaluate_once)

    thread = threading.Thread(target=run_trials)
    thread.start()
    status = run_trials()
    thread.join()
    assert (status.stop_reason, status.failures) == ("verdict", 0)
    assert 0 < status.trials < len(calls) == len(set(calls))


@pytest.mark.parametrize("job_count", [1, 8])
@pytest.mark.parametrize("working_call_count", [0, 10])
def test_an_outage_stops_the_run_and_abandons_nothing(job_count, working_call_count):
    decision, get_reward = create_tied_decision(item_count=200)
    calls = []

    def evaluate_until_outage(name, item):
        calls.append(item)
        if len(calls) > working_call_count:
            raise ConnectionError("invalid key")
        return get_reward(name, item)

    for _ in range(4):
        status = decision.run(evaluate_until_outage, job_count)
        assert status.stop_reason == "error"
        assert "ConnectionError: invalid key (test_runner.py, line" in status.error
    assert count_abandoned(decision) == decision.get_summary().pending_count == 0
    assert decision.run(get_reward, job_count).stop_reason == "verdict"


def test_retries_wait_longer_each_time(monkeypatch):
    monkeypatch.setattr(recorder, "FIRST_BACKOFF_SECONDS", 0.01)
    call_times = []
    create_decision(items=None).run(lambda *_: call_times.append(time.monotonic()))
    assert len(call_times) == recorder.MAX_INITIAL_FAILURES
    assert call_times[-1] - call_times[-2] >= 0.08


@pytest.mark.parametrize("job_count", [1, 8])
def test_items_that_always_fail_are_abandoned_and_may_block_the_verdict(job_count, caplog):
    decision, get_reward = create_tied_decision()
    calls = Counter()

    def evaluate_most(name, item):
        calls[item] += 1
        if item < 4 or (item < 12 and calls[item] == 1):
            raise SystemExit("too long")
        return get_reward(name, item)

    status = decision.run(evaluate_most, job_count)
    assert (status.stop_reason, status.trials, status.failures) == ("blocked", 36, 4 * 3 + 8)
    assert "too long" in caplog.text
    assert decision.retry_abandoned() == 4
    assert decision.run(get_reward).stop_reason == "verdict"


@pytest.mark.parametrize(
    ("value", "expected_trials", "expected_spend"),
    [
        ("1", 0, 0),
        ((7, 0.5), 0, 0.5),
        ((1, -1), 0, 0),
        (float("nan"), 0, 0),
        ((1, 1, 1), 0, 0),
        (1, 1, 0),
    ],
)
def test_an_invalid_result_or_a_missing_cost_stops_at_once(value, expected_trials, expected_spend):
    decision, calls = create_decision(costs={"a": None}), []
    status = decision.run(lambda *trial: calls.append(trial) or value)
    assert (status.stop_reason, len(calls)) == ("error", 1)
    assert (decision.trials, decision.spend) == (expected_trials, expected_spend)


@pytest.mark.parametrize("is_after_run", [False, True])
def test_a_result_that_comes_after_its_timeout_is_recorded(tmp_path, is_after_run):
    path, release, calls = tmp_path / "d.csbd", threading.Event(), []

    def evaluate_slowly(name, item):
        calls.append(item)
        if len(calls) == 1:
            release.wait(30)
            return 0, 100
        if not is_after_run:
            release.set()
        return 0, 1

    with create_decision(path, {"a": 1}, range(4)) as decision:
        status = decision.run(evaluate_slowly, timeout=0.2)
    assert status.stop_reason == "verdict"
    assert status.failures >= 1
    release.set()
    with csb.Decision.open(path) as decision:
        wait_until(lambda: decision.spend == 99 + len(calls))


def test_stop_records_the_trials_in_flight_and_abandon_releases_them():
    decision, control, release = create_decision(), csb.RunnerControl(), threading.Event()
    first_item = decision.items[0]

    def evaluate_after_stop(name, item):
        wait_until(lambda: control.is_stopped)
        return 0 if item == first_item else release.wait(30) and None

    def stop_then_abandon(status):
        (control.abandon if status.trials else control.stop)()

    status = decision.run(evaluate_after_stop, 3, progress=stop_then_abandon, control=control)
    assert (status.stop_reason, status.trials, status.running_count) == ("stopped", 1, 0)
    assert decision.get_summary().pending_count == 0
    release.set()


def test_an_error_in_progress_leaves_nothing_pending():
    decision = create_decision()
    with pytest.raises(ZeroDivisionError):
        decision.run(evaluate, 4, progress=lambda status: 1 / 0)
    assert decision.get_summary().pending_count == 0


def test_serving_needs_a_limit_and_outlives_a_failing_arm():
    decision = create_decision(items=None, goal="serve")
    with pytest.raises(csb.InputError) as error:
        decision.run(evaluate)
    assert error.value.field == "max_spend"
    status = decision.run(lambda name, _: 1 if name == "good" else None, max_spend=100)
    assert (status.stop_reason, status.trials) == ("max_spend", 50)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("n_jobs", 0),
        ("max_spend", -1),
        ("max_spend", float("nan")),
        ("timeout", 0),
        ("evaluate", "evaluate.py"),
        ("evaluate", ["./no-such-program"]),
    ],
)
def test_invalid_arguments_are_rejected(field, value):
    with pytest.raises(csb.InputError) as error:
        create_decision().run(**{"evaluate": evaluate, field: value})
    assert error.value.field == field


def make_program(code):
    return [sys.executable, "-S", "-c", f"import os, sys; {code}"]


def test_a_program_gets_its_trial_and_may_print_much_before_its_result():
    decision = create_decision(costs={"a $b": None}, items=["é; *"])
    code = (
        "print('x' * 10**6); print('y' * 10**6, file=sys.stderr); "
        r"print((os.environ['CSB_ARM'], os.environ['CSB_ITEM']) == ('a $b', '\xe9; *'), 0.25)"
    )
    assert decision.run(make_program(code)).stop_reason == "verdict"
    assert decision.results[["reward", "cost"]].to_numpy().tolist() == [[1, 0.25]]


def run_until_failure(program, timeout=None):
    control = csb.RunnerControl()
    return create_decision().run(
        program,
        timeout=timeout,
        progress=lambda s: s.failures and control.abandon(),
        control=control,
    )


@pytest.mark.parametrize("code", ["print(1); sys.exit('no key')", "print('no key')"])
def test_a_programs_failure_shows_its_output(code):
    status = run_until_failure(make_program(code))
    assert status.trials == 0
    assert "no key" in status.error


@pytest.mark.skipif(sys.platform == "win32", reason="It uses a named pipe.")
def test_a_program_is_killed_with_its_children_on_timeout(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = threading.Thread(target=(tmp_path / "pipe").read_bytes, daemon=True)
    reader.start()
    program = ["sh", "-c", 'sleep 100 > "$0" & wait', tmp_path / "pipe"]
    assert run_until_failure(program, timeout=0.5).failures == 1
    reader.join(30)  # the pipe ends only when the grandchild does
    assert not reader.is_alive()


def test_result_lines():
    for line in ("1 0.5", "1\t5e-1", "1, 0.5", "1,0.5", "True .5"):
        assert parse_result_line(line) == (1, 0.5)
    assert parse_result_line("-0.5") == (-0.5, None)
    for line in ("", "0,5", "1 2 3", "score: 1"):
        with pytest.raises(ValueError):  # noqa: PT011
            parse_result_line(line)
