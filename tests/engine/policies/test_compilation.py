"""A kernel is recompiled if its cache is corrupt, unreadable or out of date."""

import importlib
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numba.core import caching, config

import csb_engine
from csb_engine.policies.builtin.adaptive import arm_pair
from csb_engine.policies.kernels.compilation import LazyKernel
from csb_engine.policies.kernels.source_hash import compute_source_hash
from csb_engine.policies.registry import POLICIES
from csb_engine.policies.user.selection_rule import USER_POLICY_TEMPLATE
from csb_engine.simulation.kernel import get_simulation_kernel


def double_first(values):
    values[0] *= 2


def get_result_and_cache_hits():
    kernel, values = LazyKernel(double_first, "double"), np.ones(1)
    kernel(values)
    return values[0], sum(kernel._compiled_function.stats.cache_hits.values())


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    assert [get_result_and_cache_hits(), get_result_and_cache_hits()] == [(2, 0), (2, 1)]
    return tmp_path


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept_fraction", [0, 0.5])
def test_corrupt_cache_file_is_replaced(cache_directory, suffix, kept_fraction):
    (path,) = cache_directory.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept_fraction * path.stat().st_size)])
    assert [get_result_and_cache_hits(), get_result_and_cache_hits()] == [(2, 0), (2, 1)]


def test_kernel_compiles_with_an_unreadable_cache(cache_directory):
    (path,) = cache_directory.rglob("*.nbi")
    path.unlink()
    path.mkdir()
    assert get_result_and_cache_hits() == (2, 0)


def test_kernel_compiles_with_a_full_disk(cache_directory, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    next(cache_directory.rglob("*.nbi")).unlink()
    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", raise_disk_full)
    assert get_result_and_cache_hits() == (2, 0)


CLOSURE_SOURCE = """
from csb_engine.utils.jit import jit_inline

def build_kernel(factor):
    @jit_inline
    def scale(value):
        return factor * value

    def scale_first(values):
        values[0] = scale(values[0])

    return scale_first
"""


def test_cache_is_reused_once_the_source_is_loaded_from_bytecode(cache_directory, monkeypatch):
    (cache_directory / "closure_kernel.py").write_text(CLOSURE_SOURCE)
    monkeypatch.syspath_prepend(cache_directory)
    for expected_hit_count in (0, 1):
        module = importlib.import_module("closure_kernel")
        kernel, values = LazyKernel(module.build_kernel(3), "scale"), np.ones(1)
        kernel(values)
        del sys.modules["closure_kernel"]
        assert Path(module.__cached__).exists()
        assert values[0] == 3
        assert sum(kernel._compiled_function.stats.cache_hits.values()) == expected_hit_count


def get_kernel_hash(policy):
    return compute_source_hash(get_simulation_kernel(policy, True)._function)


@pytest.mark.parametrize(
    ("policy", "relative_path", "is_dependency"),
    [
        (POLICIES["adaptive"], "policies/builtin/adaptive/arm_pair.py", True),
        (POLICIES["adaptive"], "model/objective.py", True),
        (POLICIES["ucb"], "policies/confidence_bounds.py", True),
        (POLICIES["ucb"], "model/actions.py", True),  # an argument type
        (POLICIES["ucb"], "utils/random_numbers.py", True),
        (USER_POLICY_TEMPLATE, "policies/user/compilation.py", True),  # an overload
        (POLICIES["ucb"], "policies/builtin/adaptive/arm_pair.py", False),
    ],
)
def test_source_hash_changes_with_each_compiled_file(
    monkeypatch, policy, relative_path, is_dependency
):
    edited_path = Path(csb_engine.__file__).parent / relative_path
    original_hash, read_bytes = get_kernel_hash(policy), Path.read_bytes
    monkeypatch.setattr(
        Path, "read_bytes", lambda path: read_bytes(path) + b"#" * (path == edited_path)
    )
    assert (get_kernel_hash(policy) != original_hash) == is_dependency


def test_source_hash_changes_with_an_imported_constant(monkeypatch):
    original_hash = get_kernel_hash(POLICIES["adaptive"])
    monkeypatch.setattr(arm_pair, "REASON_EXPLORE", 7)
    assert get_kernel_hash(POLICIES["adaptive"]) != original_hash


def test_source_hash_changes_with_the_choice_of_a_function():
    policy = POLICIES["ucb"]
    swapped_policy = replace(
        policy, score_function=policy.bonus_step_bound, bonus_step_bound=policy.score_function
    )
    assert get_kernel_hash(swapped_policy) != get_kernel_hash(policy)
