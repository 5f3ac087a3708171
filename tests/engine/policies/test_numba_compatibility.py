"""The engine compiles on a numba that lacks the private parts which make it faster."""

import os
import subprocess
import sys

from policy_files import GREEDY_SOURCE, write_policy_file

from csb_engine.policies.kernels import compilation

# Simulates a later numba. The kernel is small, because a policy's takes too long to compile.
SCRIPT = """
import sys
from pathlib import Path
import numba, numpy
from numba.core import cpu

del cpu._options_mixin._nrt
numba.version_info = numba.version_info._replace(short=(99, 0))
sys.modules["csb_engine.policies.kernels.callee_compiler"] = None

from csb_engine.utils.jit import jit_inline
from csb_engine.policies.kernels.compilation import LazyKernel
from csb_engine.policies.user.loader import load_policy_file

@jit_inline
def compute_square(value):
    return value * value

def square_first(values):
    values[0] = compute_square(values[0])

values = numpy.array([3.0])
LazyKernel(square_first, "square_first")(values)
assert values[0] == 9
assert not load_policy_file(Path(sys.argv[1])).warning  # it reports the fallback to plain Python
"""


def test_kernels_and_user_policies_compile_without_the_private_option(tmp_path):
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT, write_policy_file(tmp_path, GREEDY_SOURCE)],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr


def test_the_installed_numba_gets_the_private_option():
    assert compilation.get_kernel_options()["_nrt"] is False
