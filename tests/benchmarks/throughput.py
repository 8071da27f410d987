"""How many requests the lab simulates in one second of processor time.

    python tests/benchmarks/throughput.py [CHECKOUT]

The time is that of the lab, its server and its Redis together. CHECKOUT is the folder of another
version of ratetraps. The two are then measured in turns. Needs redis-server.
"""

import os
import statistics
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import psutil

from ratetraps.course.traps import find_trap
from ratetraps.lab import Lab, choose_backend

REQUESTS, ROUNDS = 3000, 7


def processor_seconds():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def measure():
    """One user asks a Lua token bucket at twice its rate."""
    trap = find_trap("silent_failure")
    with (
        Lab(choose_backend("local")) as lab,
        lab.core.pinned() if hasattr(lab, "core") else nullcontext(),  # as a check does
    ):
        subject = trap.load(lab, trap.fixed)
        lab.begin(recording=False)
        driver = subject.server()
        driver.ask("ana")
        began = processor_seconds()
        for _ in range(REQUESTS):
            driver.ask("ana", after=3)
        return REQUESTS / (processor_seconds() - began)


def measure_in(checkout):
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "shared")}
    return float(subprocess.check_output([sys.executable, __file__, "--once"], env=environment))


if __name__ == "__main__" and sys.argv[1:] == ["--once"]:
    print(measure())
elif __name__ == "__main__":
    checkouts = [Path(__file__).parents[2], *map(Path, sys.argv[1:2])]
    if not (checkouts[-1] / "shared/ratetraps").is_dir():
        sys.exit(f"{checkouts[-1]} is not a checkout of ratetraps")
    rounds = [[measure_in(checkout) for checkout in checkouts] for _ in range(ROUNDS)]
    here, *other = map(statistics.median, zip(*rounds, strict=True))
    print(f"{here:,.0f} simulated requests in a second of processor time")
    for there in other:
        print(f"{there:,.0f} in {checkouts[1]}: this version does {here / there:.2f} times as many")
