"""Real decisions: the error rate, the trial counts, and the speed relative to two libraries.

The libraries are in the dependency group ``bench``: ``uv run --group bench ...``.
"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measurement import format_duration, time_call, time_command

import csb_engine as csb

sys.path.append(str(Path(__file__).parents[1]))
from decision_helpers import (
    compute_uniform_sample_size,
    create_boundary_cases,
    create_random_instance,
    run_until_verdict,
)

MEANS = {"nano": 0.78, "mini": 0.83, "medium": 0.86, "large": 0.9, "flagship": 0.95}
COSTS = {name: 3.0**index for index, name in enumerate(MEANS)}
_REPEATS = 5
_MARGIN = 0.02  # of the random instances, and of the equal split that they are compared with


def time_csb(trial_count, path=None, **criteria):
    """Return the seconds for one verdict, ask and tell, restarting each finished decision."""
    rng, elapsed_seconds, completed_count = random.Random(0), 0.0, 0
    while completed_count < trial_count:
        with csb.Decision.create(path, COSTS, **{"threshold": 0.85} | criteria) as decision:
            start_time = time.perf_counter()
            while decision.verdict.status == "open" and completed_count < trial_count:
                name = decision.ask()
                decision.tell(name, float(rng.random() < MEANS[name]))
                completed_count += 1
            elapsed_seconds += time.perf_counter() - start_time
        if path:
            path.unlink()
    return elapsed_seconds / trial_count


def time_mabwiser(trial_count):
    from mabwiser.mab import MAB, LearningPolicy

    rng, bandit = random.Random(0), MAB(list(MEANS), LearningPolicy.UCB1())
    bandit.fit(list(MEANS), [1.0] * len(MEANS))

    def run_trials():
        for _ in range(trial_count):
            name = bandit.predict()
            bandit.partial_fit([name], [float(rng.random() < MEANS[name])])

    return time_call(run_trials) / trial_count


def time_optuna(trial_count, path):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rng, sampler = random.Random(0), optuna.samplers.RandomSampler(0)
    study = optuna.create_study(storage=f"sqlite:///{path}", sampler=sampler)

    def run_trials():
        for _ in range(trial_count):
            trial = study.ask()
            name = trial.suggest_categorical("arm", list(MEANS))
            study.tell(trial, float(rng.random() < MEANS[name]))

    return time_call(run_trials) / trial_count


def compare_timings(time_own, time_library, name):
    """Alternate the two timings, so that both see the same load, and format their ratio."""
    try:
        pairs = [(time_own(), time_library()) for _ in range(_REPEATS)]
    except ImportError:
        return f"{1e6 * time_own():,.0f} µs; {name} is not installed"
    own_seconds, library_seconds = map(min, zip(*pairs, strict=True))
    ratio = own_seconds / library_seconds
    return f"{1e6 * own_seconds:,.0f} µs, {ratio:.2f} of {name}'s {1e6 * library_seconds:,.0f} µs"


def create_million_trial_file(path):
    """Record single trials with ids, which gives the largest file."""
    rng, decision = random.Random(0), csb.Decision.create(None, COSTS, 0.85)
    for trial in range(10**6):
        name = rng.choice(list(COSTS))
        decision.tell(name, float(rng.random() < MEANS[name]), id=trial)
    # One transaction, since a million commits would take many minutes.
    decision.backup(path)


def measure_speed(directory):
    for label, criteria in {
        "": {},
        ", pairs": {"max_arms": 2},
        ", a share of the best": {"threshold": "best", "subsidy": 0.1},
        ", serving": {"goal": "serve"},
    }.items():
        comparison = compare_timings(
            lambda c=criteria: time_csb(20_000, **c), lambda: time_mabwiser(5000), "MABWiser"
        )
        yield f"Ask, tell and verdict in memory{label}", comparison
    comparison = compare_timings(
        lambda: time_csb(300, directory / "timed.csbd"),
        lambda: time_optuna(60, directory / "study.db"),
        "Optuna",
    )
    yield "Ask, tell and verdict on SQLite", comparison
    create_million_trial_file(path := directory / "million.csbd")

    def reopen():
        with csb.Decision.open(path) as decision:
            assert decision.get_summary().trial_count == 10**6

    yield "Open a million outcomes", format_duration(time_call(reopen, 3))
    elapsed_seconds = min(time_command("decide", "next", path) for _ in range(3))
    yield "`csb decide next` on them, the whole process", format_duration(elapsed_seconds)
    with csb.Decision.open(path) as decision:
        yield (
            "Back them up",
            format_duration(time_call(lambda: decision.backup(directory / "backup.csbd"), 1)),
        )


def measure_trial_counts(instance_count=400):
    total_trials, uniform_trials, ratios, covered_count, false_count = 0, 0.0, [], 0, 0
    for seed in range(1000, 1000 + instance_count):
        means, costs, threshold = create_random_instance(seed)
        decision, is_correct = run_until_verdict(
            means, seed, costs=costs, threshold=threshold, margin=_MARGIN
        )
        estimate = csb.Decision.create(None, costs, threshold, margin=_MARGIN).remaining
        covered_count += estimate.trials_range[0] <= decision.trials <= estimate.trials_range[1]
        ratios.append(estimate.trials / decision.trials)
        total_trials, false_count = total_trials + decision.trials, false_count + (not is_correct)
        uniform_trials += compute_uniform_sample_size(len(costs), threshold, _MARGIN)
    yield (
        f"Trials on {instance_count} random instances",
        f"{total_trials / instance_count:,.0f}, which is {total_trials / uniform_trials:.3f} "
        f"of an equal split's {uniform_trials / instance_count:,.0f}; {false_count} false verdicts",
    )
    yield (
        "The estimate before the first trial",
        f"its range held {covered_count / instance_count:.0%} of them; its median was "
        f"{statistics.median(ratios):.2f} of the trials needed",
    )


def measure_false_verdicts(run_count=300):
    for name, means, draw_reward, criteria in create_boundary_cases(0.05):
        outcomes = (
            run_until_verdict(means, seed, draw_reward, **criteria) for seed in range(run_count)
        )
        trial_counts, is_correct = zip(
            *((decision.trials, is_correct) for decision, is_correct in outcomes), strict=True
        )
        yield (
            name,
            f"{is_correct.count(False)} false in {run_count}, "
            f"after {statistics.mean(trial_counts):,.0f} trials",
        )


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory:
        yield from measure_speed(Path(directory))
    yield from measure_trial_counts()
    yield from measure_false_verdicts()
