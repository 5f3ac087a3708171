"""Tuning the league's policies for each family, on instances that are never used for scoring."""

from __future__ import annotations

import math
import statistics
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import count, islice

from csb_engine.analysis.league.instances import INSTANCE_FAMILIES
from csb_engine.analysis.league.scoring import LeagueParameters, ParameterValues, evaluate_family
from csb_engine.model.experiment import DEFAULT_POLICY
from csb_engine.policies.policy import PolicyParameter
from csb_engine.simulation.settings import get_policy
from csb_engine.utils.errors import InputError
from csb_engine.utils.paths import RESOURCES_DIRECTORY
from csb_engine.utils.progress import ProgressCallback

RESERVED_SEEDS = range(5_000, 5_432)  # the constants of the default policy were tuned on these
TUNING_SEEDS = RESERVED_SEEDS[:108]
TUNING_RUN_COUNT = 4
STORED_PARAMETERS_PATH = RESOURCES_DIRECTORY / "league-parameters.toml"

# A candidate value is default × √2^exponent, so these steps are factors of 4, 2 and √2.
_EXPONENT_STEPS = 4, 2, 1
_MAX_EXPONENT = 24
_Exponents = tuple[int, ...]


def select_scoring_seeds(first_seed: int, seed_count: int) -> list[int]:
    """Return ``seed_count`` consecutive seeds from ``first_seed``, skipping ``RESERVED_SEEDS``."""
    return [*islice((seed for seed in count(first_seed) if seed not in RESERVED_SEEDS), seed_count)]


def _compute_value(parameter: PolicyParameter, exponent: int) -> float:
    """Return default × √2^``exponent``, to two significant digits unless it is the default."""
    value = parameter.default * 2 ** (exponent / 2)
    return float(f"{value:.2g}") if exponent else parameter.default


def _generate_neighbours(
    parameters: Sequence[PolicyParameter], exponents: _Exponents, step: int
) -> Iterator[_Exponents]:
    """Yield the valid candidates that differ from ``exponents`` by ``step`` in one parameter."""
    for index, parameter in enumerate(parameters):
        for exponent in (exponents[index] - step, exponents[index] + step):
            if abs(exponent) <= _MAX_EXPONENT:
                with suppress(InputError):
                    parameter.check_value(_compute_value(parameter, exponent))
                    yield *exponents[:index], exponent, *exponents[index + 1 :]


def minimise_score(
    parameters: Sequence[PolicyParameter], compute_score: Callable[[ParameterValues], float]
) -> ParameterValues:
    """Return a local minimum, by pattern search on a log scale that starts at the defaults."""

    def compute_values(exponents: _Exponents) -> ParameterValues:
        return {p.name: _compute_value(p, e) for p, e in zip(parameters, exponents, strict=True)}

    compute_cached_score = cache(lambda exponents: compute_score(compute_values(exponents)))
    best = (0,) * len(parameters)
    for step in _EXPONENT_STEPS:
        previous = None
        while best != previous:
            # ``min`` returns the first of equal scores, so a tie ends the loop.
            candidates = [best, *_generate_neighbours(parameters, best, step)]
            previous, best = best, min(candidates, key=compute_cached_score)
    return compute_values(best)


def _compute_tuning_score(policy_name: str, family: str, values: ParameterValues) -> float:
    results = evaluate_family(policy_name, family, values, TUNING_SEEDS, TUNING_RUN_COUNT).values()
    return statistics.fmean(result.score for result in results) if results else math.inf


def tune_family(policy_name: str, family: str) -> ParameterValues:
    """Return the tuned values, or the defaults if the policy does not support ``family``."""
    compute_score = partial(_compute_tuning_score, policy_name, family)
    return minimise_score(get_policy(policy_name).parameters, compute_score)


def tune_policies(
    names: Sequence[str], progress: ProgressCallback | None = None
) -> LeagueParameters:
    """Tune each policy that has parameters, except the default policy, which is scored as is."""
    policies = [get_policy(name) for name in names if name != DEFAULT_POLICY]
    pairs = [
        (policy, family) for policy in policies if policy.parameters for family in INSTANCE_FAMILIES
    ]
    tuned: dict[str, dict[str, ParameterValues]] = {}
    for index, (policy, family) in enumerate(pairs):
        if progress:
            progress(index / len(pairs))
        tuned.setdefault(policy.name, {})[family] = tune_family(policy.name, family)
    return tuned


def load_stored_parameters() -> LeagueParameters:
    """Return the stored result of ``tune_policies`` for the built-in policies."""
    return tomllib.loads(STORED_PARAMETERS_PATH.read_text("utf-8"))
