"""Rendering of charts for publication, with matplotlib."""

import os
import sys
from contextlib import suppress

# matplotlib cannot be imported if MPLBACKEND names a backend that is not installed, as it does in
# a command started from a notebook. Exports need no backend; a valid one is restored for the user.
if "matplotlib" not in sys.modules and (_backend := os.environ.pop("MPLBACKEND", "")):
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = _backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = _backend
