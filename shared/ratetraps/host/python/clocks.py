"""Makes `time`, `datetime` and `sleep` follow the lab's clock, and randomness follow a seed."""

import os
import random
import socket
import sys
import time
from datetime import timedelta
from typing import Any

from ratetraps.host.python.channel import SECOND, channel

_entropy = random.Random(0)


def install() -> None:
    # time-machine imports these two when it finds them, which takes longer than most checks do.
    sys.modules["pytest"] = sys.modules["dateutil"] = None  # type: ignore[assignment]
    import time_machine

    del sys.modules["pytest"], sys.modules["dateutil"]

    traveller = time_machine.travel(channel.wall // SECOND, tick=False).start()
    channel.on_message.append(
        lambda message: traveller.shift(timedelta(microseconds=message["wall"] - channel.wall))
    )
    time.monotonic = time.perf_counter = lambda: channel.monotonic / SECOND
    time.monotonic_ns = time.perf_counter_ns = lambda: channel.monotonic * 1000
    time.sleep = _sleep  # type: ignore[assignment]

    os.urandom = random._urandom = _entropy.randbytes  # type: ignore[attr-defined]
    seed = random.Random.seed

    def seed_from_entropy(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, _entropy.random() if a is None else a, version)

    random.Random.seed = seed_from_entropy  # type: ignore[method-assign]
    random.seed = random._inst.seed


def become(name: str) -> None:
    """Each server has its own identity and random numbers, and the same ones in every run."""
    _entropy.seed(name)
    random.seed()
    os.getpid = lambda: 1000 + ord(name)
    socket.gethostname = lambda: f"server-{name.lower()}"


def random_state() -> object:
    return _entropy.getstate(), random.getstate()


def salted_hash(value: object) -> int:
    """`hash` for the learner's file: real servers hash strings differently, but forks do not."""
    return hash((os.getpid(), value)) if isinstance(value, str | bytes) else hash(value)


def _sleep(seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    until = channel.monotonic + round(seconds * SECOND)
    channel.mark()
    channel.wait(seconds)
    while channel.monotonic < until:
        channel.wait((until - channel.monotonic) / SECOND)
