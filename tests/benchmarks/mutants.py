"""The share of faulty one-line mutants of four sound limiters that the audit catches.

    python tests/benchmarks/mutants.py [N]

With N, only every Nth mutant is run. An oracle that shares no code with the audit says which
mutants are faulty. Exits 1 if under 98% of those are caught, or if the audit raises an alarm on
one that the oracle finds sound. Progress goes to stderr. Needs redis-server.
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from shutil import copy

from mutation.operators import REFILL, SOUND, all_mutants, original
from mutation.oracle import find_fault

from ratetraps.audit.audit import Audit
from ratetraps.lab import Lab, choose_backend

TARGET = 0.98
# The promises that these mutants can touch. The others are about a Redis that fails.
PROMISES = [
    *["basics", "edge", "steady", "share", "idle", "expiry"],
    *["shared", "race", "crash", "cluster"],
]
# For a scenario of the oracle, the promise to try first. This saves time, and changes no figure.
LIKELY_PROMISE = {
    "idle_user": "expiry",
    "stored_data": "expiry",
    "even_traffic": "steady",
    "lasting_overload": "share",
    "pairs_of_bursts": "edge",
    "bursts_at_expiry": "idle",
}


@dataclass(frozen=True)
class Result:
    name: str
    fault: str | None  # by the oracle
    broken: str | None  # by the audit


def first_broken_promise(lab, path, fault):
    likely = [name for scenario, name in LIKELY_PROMISE.items() if scenario in (fault or "")]
    for promise in dict.fromkeys([*likely, *PROMISES]):
        [verdict] = Audit(path).run(lab, replay=promise)
        if verdict.verdict == "broken":
            return f"{promise}: {verdict.detail}"
        if verdict.verdict != "kept":
            raise RuntimeError(f"the audit could not judge {path.read_text()}\n{verdict}")
    return None


def judge(mutants):
    results = []
    with tempfile.TemporaryDirectory() as folder, Lab(choose_backend("local")) as lab:
        copy(SOUND / "failing_open.py", folder)
        for number, mutant in enumerate(mutants):
            path = Path(folder, f"mutant{number}.py")
            path.write_text(mutant.source)
            fault = find_fault(mutant.source)
            broken = first_broken_promise(lab, path, fault)
            results.append(Result(mutant.name, fault, broken))
            labels = f"{'faulty' if fault else 'sound':<8}{'broken' if broken else 'kept':<8}"
            print(labels + mutant.name, file=sys.stderr)
    return results


def judge_on_every_core(mutants):
    cores = os.cpu_count() or 1
    with ProcessPoolExecutor(cores) as pool:
        shares = pool.map(judge, [mutants[core::cores] for core in range(cores)])
        return sorted((result for share in shares for result in share), key=lambda r: r.name)


def report(results):
    """Prints the figures, and returns whether they meet the target."""
    faulty = [result for result in results if result.fault]
    misses = [result for result in faulty if not result.broken]
    alarms = [result for result in results if result.broken and not result.fault]
    for miss in misses:
        print(f"missed  {miss.name}\n        {miss.fault}")
    for alarm in alarms:
        print(f"alarm   {alarm.name}\n        {alarm.broken}")
    caught = len(faulty) - len(misses)
    share = caught / len(faulty) if faulty else 0
    print(f"caught {caught} of {len(faulty)} faulty mutants = {share:.1%}   target {TARGET:.0%}")
    print(f"alarms on {len(alarms)} of {len(results) - len(faulty)} sound mutants   target 0")
    return share >= TARGET and not alarms


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("N", type=int, nargs="?", default=1, help="run only every Nth mutant")
    step = parser.parse_args().N
    if step < 1:
        parser.error("N must be 1 or more")
    for limiter in REFILL:
        if fault := find_fault(original(limiter)):
            sys.exit(f"the oracle rejects the original {limiter}: {fault}")
    sys.exit(0 if report(judge_on_every_core(all_mutants()[::step])) else 1)
