"""How many requests the lab simulates in one second of processor time.

    python tests/benchmarks/throughput.py

The time is that of the lab, its server and its Redis together. In turns, it measures a lab as it
normally runs, and one that is not kept on one core. Needs redis-server.
"""

import statistics

import psutil

from ratetraps.course.traps import find_trap
from ratetraps.lab import Lab, choose_backend

REQUESTS, ROUNDS = 3000, 5
TRAP = find_trap("silent_failure")


def processor_seconds():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def per_second(make_request):
    make_request()
    began = processor_seconds()
    for _ in range(REQUESTS):
        make_request()
    return REQUESTS / (processor_seconds() - began)


def measure(*, pinned):
    lab = Lab(choose_backend("local"))
    if not pinned:
        lab.core.claim = lambda: None
    with lab, lab.core.pinned():
        subject = TRAP.load(lab, TRAP.fixed)
        lab.begin(recording=False)
        driver = subject.server()
        return per_second(lambda: driver.ask("ana", after=3))


if __name__ == "__main__":
    rounds = [(measure(pinned=True), measure(pinned=False)) for _ in range(ROUNDS)]
    usual, spread = map(statistics.median, zip(*rounds, strict=True))
    print(f"{usual:,.0f} simulated requests in a second of processor time")
    print(f"{spread:,.0f} when not kept on one core: {usual / spread:.2f} x")
