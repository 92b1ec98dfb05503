"""subject.py MODE: programs for the sampler that need only the standard library.

A comment marks each line that a test looks for.
"""

import asyncio
import hashlib
import json
import os
import signal
import sys
import threading
import time

try:
    from kernspan import scope
except ImportError:
    from contextlib import nullcontext as scope


def sleep_für(seconds):
    time.sleep(seconds)  # sleeps


def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(100_000))  # spins


def numbers(depth):
    yield from numbers(depth - 1) if depth else range(10_000)


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def states():
    threads = [start(sleep_für, 1), start(spin, 1), start(spin, 1)]
    for thread in threads:
        thread.join()  # joins


def generators():
    history = [{"step": step} for step in range(10_000)]
    end = time.monotonic() + 1
    while time.monotonic() < end:
        json.dumps(history, indent=1, default=sum(numbers(3)))  # generates


def hang():
    """Two threads take two locks in opposite orders."""
    first, second, both_started = threading.Lock(), threading.Lock(), threading.Barrier(2)

    def other():
        with second:
            both_started.wait()
            first.acquire()  # other hangs

    start(lambda: None).join()
    start(other)
    with first:
        both_started.wait()
        print("hanging", flush=True)
        second.acquire()  # main hangs


def digest(text):
    for _ in range(20_000):
        text = hashlib.sha256(text.encode()).hexdigest()
    return text


def threads():
    results = {}
    for batch in range(10):
        started = [start(lambda key: results.update({key: digest(key)}), f"{batch}.{i}") for i in range(4)]
        for thread in started:
            thread.join()
    start(spin, 100)  # It still runs when the interpreter shuts down.
    print(digest(json.dumps(results, sort_keys=True)), threading.active_count())
    sys.exit(3)


def forks():
    for number in range(20):
        if (child := os.fork()) == 0:
            with scope("child"):
                digest("child")
            os._exit(number)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    os.kill(os.getpid(), signal.SIGTERM)


def tasks():
    async def task(number):
        await asyncio.sleep(0.001 * number)
        return await asyncio.to_thread(digest, str(number))

    async def gather():
        alarm = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGALRM, alarm.set)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        await alarm.wait()
        return await asyncio.gather(*map(task, range(20)))

    print(asyncio.run(gather()), os.open(os.devnull, os.O_RDONLY))
    raise LookupError


with scope("subject"):  # scope
    globals()[sys.argv[1]]()
