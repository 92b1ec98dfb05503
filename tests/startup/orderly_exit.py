"""Lets PyTorch's threads finish their last task before Python shuts down.

An autograd or Gloo thread needs the GIL to free the task that it has just finished. If Python shuts down
while the thread waits for it, the process aborts with "terminate called without an active exception" (PyTorch
issue 38228). On a loaded machine this can happen to any short program, recorded or not.
"""

import atexit
import os
import sys
import time

THREAD_NAMES = "pt_autograd", "pt_gloo_runloop"
# A thread that never becomes idle must not keep a failed program alive.
PATIENCE_SECONDS = 10


def activity():
    """Returns the state and the count of sleeps of each of those threads."""
    found = {}
    for thread in os.listdir("/proc/self/task"):
        try:
            with open(f"/proc/self/task/{thread}/status", errors="replace") as lines:
                status = dict(line.split(":\t", 1) for line in lines if ":\t" in line)
        except (FileNotFoundError, ProcessLookupError):
            continue
        if status["Name"].startswith(THREAD_NAMES):
            found[thread] = status["State"][0], status["voluntary_ctxt_switches"]
    return found


def wait_until_idle():
    """Releasing the GIL wakes a thread that waits for it, so one that stays in the same sleep is idle."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    before = activity() if "torch" in sys.modules else {}
    while before and time.monotonic() < deadline:
        time.sleep(0.01)
        now = activity()
        if now == before and all(state == "S" for state, _ in now.values()):
            return
        before = now


# This handler is registered first, so it runs last.
atexit.register(wait_until_idle)
