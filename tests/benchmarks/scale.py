"""The measured figures of docs/scale.md, for the reference limiter's token bucket.

    python tests/benchmarks/scale.py [USERS]

USERS is how many the memory is measured with (1,000,000). Needs redis-server, redis-cli and
redis-benchmark.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import redis

from ratetraps.course.traps import find_trap
from ratetraps.lab import Lab, choose_backend
from ratetraps.lab.redis.backends import free_port, local_redis
from ratetraps.limiter import Limiter, TokenBucket
from ratetraps.subject.rate import Rate

DAY = 86400
ANY_USER = "__rand_int__"  # redis-benchmark puts a random number of 12 digits in its place


def command_of(port, rule):
    """What the limiter sends for one decision."""
    with Limiter(f"redis://127.0.0.1:{port}", rule, fail_open=False) as limiter:
        limiter.hit("warm-up")
        with redis.Redis(port=port).monitor() as monitor:
            limiter.hit(ANY_USER)
            return monitor.next_command()["command"].split(" ")


def benchmark(port, command, requests, pipeline):
    options = ["-p", port, "-n", requests, "-r", 10**9, "-c", 50, "-P", pipeline, "-q"]
    subprocess.run(
        map(str, ["redis-benchmark", *options, *command]), check=True, capture_output=True
    )


def decisions_for_one_core(port, command, pipeline):
    """Decisions for each second of Redis's own processor time, which includes its networking."""
    admin, rates = redis.Redis(port=port), []

    def processor_seconds():
        return sum(admin.info("cpu")[name] for name in ("used_cpu_sys", "used_cpu_user"))

    for _ in range(5):
        admin.flushall()
        before = processor_seconds()
        benchmark(port, command, 100_000, pipeline)
        rates.append(100_000 / (processor_seconds() - before))
    return statistics.median(rates)


def bytes_for_a_user(port, command, users):
    """All of Redis's memory, with its hash tables, for users who have made one request."""
    admin = redis.Redis(port=port)
    admin.flushall()
    before = admin.info("memory")["used_memory"]
    benchmark(port, command, users, pipeline=50)
    return (admin.info("memory")["used_memory"] - before) / admin.dbsize()


def users_on_each_node(users):
    with ExitStack() as stack:
        folder, ports = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for number in range(3):
            options = ["--cluster-enabled", "yes", "--cluster-port", str(free_port())]
            options += ["--cluster-config-file", str(folder / f"{number}.conf")]
            ports.append(stack.enter_context(local_redis(*options)))
        nodes = [redis.Redis(port=port) for port in ports]
        addresses = [f"127.0.0.1:{port}" for port in ports]
        create = ["redis-cli", "--cluster", "create", *addresses, "--cluster-yes"]
        subprocess.run(create, check=True, capture_output=True)
        while any(node.cluster("info")["cluster_state"] != "ok" for node in nodes):
            time.sleep(0.1)
        with Limiter(f"redis://{addresses[0]}", TokenBucket(100, DAY), fail_open=False) as limiter:
            for number in range(users):
                limiter.hit(f"user{number}")
        return [node.dbsize() for node in nodes]


def commands_with_batches(requests):
    """For trap 34's fix: one user's burst, on one server."""
    trap = find_trap("hoarded_tokens")
    with Lab(choose_backend("local")) as lab:
        server = trap.load(lab, trap.fixed).server(Rate(requests, 60))
        server.spend("ana", requests)
        return sum(len(request.call.steps) for request in server.requests)


if __name__ == "__main__":
    users = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with local_redis() as port:
        # With a period of a day, no key expires while it is measured.
        bucket = command_of(port, TokenBucket(100, DAY))
        for pipeline in (1, 16):
            rate = decisions_for_one_core(port, bucket, pipeline)
            print(f"decisions a second for one core, {pipeline} in a pipeline: {rate:,.0f}")
        print(f"bytes for each of {users:,} users: {bytes_for_a_user(port, bucket, users):.0f}")
    print(f"{users // 10:,} users on three nodes: {users_on_each_node(users // 10)}")
    print(f"commands for a burst of 1,000 with batches of 10: {commands_with_batches(1000)}")
