"""Deferral of termination signals during a critical section."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOP_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_STOP_SIGNALS = [getattr(signal, name) for name in _STOP_SIGNAL_NAMES if hasattr(signal, name)]


@contextmanager
def defer_signals() -> Iterator[list[int]]:
    """Defer SIGINT, SIGTERM, SIGHUP and SIGBREAK until the block ends, and yield those received.

    It has an effect only on the main thread. An ignored signal, as under nohup, stays ignored.
    """
    deferred_signals: list[int] = []
    previous_handlers = {}
    if threading.current_thread() is threading.main_thread():
        for stop_signal in _STOP_SIGNALS:
            if signal.getsignal(stop_signal) not in (signal.SIG_IGN, None):
                previous_handlers[stop_signal] = signal.signal(
                    stop_signal, lambda signal_number, _: deferred_signals.append(signal_number)
                )
    try:
        yield deferred_signals
    finally:
        for stop_signal, handler in previous_handlers.items():
            signal.signal(stop_signal, handler)
        for signal_number in dict.fromkeys(deferred_signals):
            signal.raise_signal(signal_number)
