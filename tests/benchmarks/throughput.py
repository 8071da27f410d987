"""How many requests the lab simulates in one second of processor time.

    python tests/benchmarks/throughput.py

The time is that of the lab, its server and its Redis together. Needs redis-server.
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


if __name__ == "__main__":
    with Lab(choose_backend("local")) as lab:
        subject, rates = TRAP.load(lab, TRAP.fixed), []
        for _ in range(ROUNDS):
            lab.begin(recording=False)
            driver = subject.server()
            rates.append(per_second(lambda driver=driver: driver.ask("ana", after=3)))
    print(f"{statistics.median(rates):,.0f} simulated requests in a second of processor time")
