"""The type of progress callbacks."""

from collections.abc import Callable

# Called periodically with the completed fraction, from 0 to 1. An exception cancels the operation.
ProgressCallback = Callable[[float], None]
