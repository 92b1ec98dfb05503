"""Sleeps inside scopes, much longer in the first iteration, and prints how long each sleep really took."""

import json
import time

import kernspan

slept_ms = {"load": [], "solve": []}


def sleep(name, seconds):
    with kernspan.scope(name):
        start = time.perf_counter()
        time.sleep(seconds)
        slept_ms[name].append(1000 * (time.perf_counter() - start))


for iteration in range(4):
    with kernspan.scope("outer"):
        sleep("load", 0.02 if iteration else 0.2)
        sleep("solve", 0.05)
    kernspan.step()
print(json.dumps(slept_ms))
