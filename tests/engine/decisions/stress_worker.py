"""A program that uses a decision in every way at once, until it is killed or its input ends.

Usage: ``stress_worker.py FILE NAME SEED``. It prints the id of each acknowledged outcome.
"""

import os
import random
import shutil
import sys
import threading
import time
import traceback
from pathlib import Path

from csb_engine import Decision

path, worker_name, seed = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
generator = random.Random(seed)


def tell_outcome(decision, trial_id):
    assert decision.tell(decision.ask(), generator.random(), id=trial_id)
    os.write(1, f"{trial_id}\n".encode())


def drop_posix_locks():
    while True:
        for file in (path, path.with_name(f".{path.name}.lock")):
            if file.exists():
                file.read_bytes()
        time.sleep(0.0005)


def exit_at_end_of_input():
    os.read(0, 1)
    os._exit(0)


def tell_in_child(decision, trial_id):
    if pid := os.fork():
        assert os.waitpid(pid, 0)[1] == 0
        return
    try:
        tell_outcome(decision, trial_id)
        decision.close()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


for target in (drop_posix_locks, exit_at_end_of_input):
    threading.Thread(target=target, daemon=True).start()
decision = Decision.open(path)
for step in range(10**6):
    tell_outcome(decision, f"{worker_name} {step}")
    match generator.choice(["read", "copy", "fork", "reopen"]):
        case "read":
            summary, entries = decision.get_summary_and_log()
            assert summary.trial_count == len(entries)
        case "copy":
            shutil.copy(path, path.with_name(f"copy {worker_name}"))
        case "fork":
            tell_in_child(decision, f"{worker_name} {step} child")
        case "reopen":
            decision.close()
            decision = Decision.open(path)
