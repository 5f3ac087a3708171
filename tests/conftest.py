import gc
import os
import sys
import tempfile
from pathlib import Path

import pytest

# Set before Qt is imported, so that no test needs a display or opens a window on one.
os.environ["QT_QPA_PLATFORM"] = "offscreen"
# Without .pyc files, each subprocess of a test would compile the project's source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# OpenBLAS starts threads that busy-wait in each process, and the workers already use every core.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

MAX_WORKERS = 4  # each uses much memory, and compiles its own kernels if the cache is cold


def pytest_xdist_auto_num_workers(config):
    """Run directories in parallel, and single files serially, which is faster for them."""
    if not any(map(os.path.isdir, config.args)):
        return 0
    # With None, xdist counts the cores or reads its own variable.
    has_excess_cores = (os.cpu_count() or 1) > MAX_WORKERS
    return (
        MAX_WORKERS
        if has_excess_cores and "PYTEST_XDIST_AUTO_NUM_WORKERS" not in os.environ
        else None
    )


def pytest_collection_modifyitems(items):
    """Schedule the longest tests first, to balance the workers' load."""
    items.sort(key=lambda item: item.path.name != "test_monkey.py")


@pytest.fixture(scope="session", autouse=True)
def precompile_kernels():
    """Compile this worker's partition of the kernels. The others are loaded from the cache."""
    if worker_id := os.environ.get("PYTEST_XDIST_WORKER"):
        from factories import warm_up_kernels

        warm_up_kernels(int(worker_id[2:]), int(os.environ["PYTEST_XDIST_WORKER_COUNT"]))
    gc.collect()
    gc.freeze()  # the compiler's objects and the collected tests would slow every later collection


@pytest.fixture(autouse=True)
def app_home(tmp_path_factory, monkeypatch):
    """Redirect each test's preferences, recovery files and log to a temporary directory."""
    # Not mktemp, which lists all earlier directories to number the next one.
    directory = Path(tempfile.mkdtemp(prefix="home", dir=tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("CSB_LAB_HOME", str(directory))
    return directory


@pytest.fixture(autouse=True)
def reset_policy_registry():
    """Unregister the user policies that a test has loaded."""
    from csb_engine.policies.registry import BUILTIN_POLICIES, POLICIES

    yield
    for name in POLICIES.keys() - BUILTIN_POLICIES:
        del POLICIES[name]
