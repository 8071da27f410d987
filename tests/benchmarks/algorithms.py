"""The table of the five algorithms in the design notes, at 100 a minute.

    python tests/benchmarks/algorithms.py

Bursts are measured on the lab's clock. The rest is measured on a plain local Redis.
"""

import statistics
import tempfile
from bisect import bisect_left
from pathlib import Path

import redis

from ratetraps import limiter
from ratetraps.lab import Lab, Program, choose_backend
from ratetraps.lab.redis.backends import local_redis

KINDS = ["FixedWindow", "TokenBucket", "SlidingLog", "SlidingCounter", "LeakyBucket"]
SERVER = """
import functools
import ratetraps.limiter as real
def connect(url):
    return functools.cache(lambda kind: real.Limiter(url, getattr(real, kind)(100, 60)))
def hit(limiters, kind): return limiters(kind).hit("ana")
"""


def worst_bursts(lab, program, kind):
    """The most requests that start within a second, and within a minute, for a greedy client that
    begins at various points of the window."""
    worst = {1: 0, 60: 0}
    for beginning in lab.each([0, 30, 59.5]):
        server, starts = lab.server(program), []
        for tick in range(1300):
            lab.wait_until(beginning + tick / 10)
            while True:
                call = server.start("hit", kind)
                server.finish()
                if not (decision := limiter.Decision(*call.value)):
                    break
                starts.append(lab.now + decision.wait)
        for span in worst:
            counts = (bisect_left(starts, at + span - 0.01) - i for i, at in enumerate(starts))
            worst[span] = max(worst[span], *counts)
    return worst.values()


def costs(admin, url, kind):
    """Twenty users each spend their whole quota."""
    admin.flushall()
    hit = limiter.Limiter(url, getattr(limiter, kind)(100, 60), fail_open=False).hit
    hit("warm-up")
    admin.config_resetstat()
    assert all(hit(f"user{number:06}") for number in range(20) for _ in range(100))
    trips = (admin.info("stats")["total_reads_processed"] - 1) / 2000
    size = sum(admin.memory_usage(key) for key in admin.scan_iter("*user000019*"))
    return trips, size, admin.info("commandstats")["cmdstat_evalsha"]["usec_per_call"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Lab(choose_backend("local")) as lab:
        (path := Path(folder, "server.py")).write_text(SERVER)
        bursts = {kind: worst_bursts(lab, Program.read(path), kind) for kind in KINDS}
    with local_redis() as port, redis.Redis("127.0.0.1", port) as admin:
        rounds = [[costs(admin, f"redis://127.0.0.1:{port}", k) for k in KINDS] for _ in range(5)]
    print("| algorithm | most in a second | most in a minute | round trips | bytes | Redis time |")
    for kind, samples in zip(KINDS, zip(*rounds, strict=True), strict=True):
        (second, minute), (trips, size, micros) = (
            bursts[kind],
            map(statistics.median, zip(*samples, strict=True)),
        )
        print(f"| {kind} | {second} | {minute} | {trips:.0f} | {size} | {micros:.0f} µs |")
