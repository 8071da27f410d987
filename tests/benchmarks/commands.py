"""How long the commands take, as multiples of `python -c "import redis"` in the same run.

    python tests/benchmarks/commands.py [short]

With `short`, the slowest are left out, and the others run once. Exits 1 if a median misses its
target. Needs redis-server.
"""

import statistics
import subprocess
import sys
import time

from ratetraps.course.traps import find_trap

SHORT = sys.argv[1:] == ["short"]


def timed(*args, status=0):
    began = time.perf_counter()
    result = subprocess.run([sys.executable, *map(str, args)], stdout=subprocess.DEVNULL)
    assert result.returncode == status, args
    return time.perf_counter() - began


def command(*args, status=0):
    return lambda: timed("-m", "ratetraps", *args, "--backend", "local", status=status)


def baseline():
    return statistics.median(timed("-c", "import redis") for _ in range(3))


def measure(name, target, contender, rounds):
    pairs = [(baseline(), contender()) for _ in range(1 if SHORT else rounds)]
    base, seconds = map(statistics.median, zip(*pairs, strict=True))
    aim = f"   target {target} x" if target else ""
    print(f"{name:<24}{seconds:6.2f} s ={seconds / base:6.1f} x {base:.2f} s{aim}", flush=True)
    return not target or seconds / base <= target


if __name__ == "__main__":
    two, audit = find_trap("2"), ["audit", find_trap("31").fixed]
    hourly = command(*audit, "--limit", 5000, "--period", 3600)
    daily = command(*audit, "--limit", 100_000, "--period", 86400, status=2)
    met = [
        measure("check 2 on the bug", 5, command("check", 2, two.buggy, status=1), rounds=5),
        measure("check 2 on the fix", 20, command("check", 2, two.fixed), rounds=5),
        measure("audit of a Lua limiter", 150, command(*audit), rounds=3),
    ]
    if not SHORT:
        met += [
            measure("show, all traps", 150, command("show"), rounds=1),
            measure("audit at 5,000 an hour", None, hourly, rounds=1),
            measure("audit at 100,000 a day", None, daily, rounds=1),
        ]
    sys.exit(not all(met))
