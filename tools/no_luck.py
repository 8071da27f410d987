"""Shows that no verdict depends on luck. Too slow for the test suite.

    python tools/no_luck.py [RUNS]

Judges the limiters with threads and tasks RUNS times (50), and all the traps once for each 25 of
those. Then it does the same beside eight busy processes. Every verdict, detail, timeline and replay
string must be the same each time, and the traps' verdicts must be the same on fakeredis.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from ratetraps.audit.audit import Audit
from ratetraps.lab import Lab, choose_backend
from ratetraps.lab.supervised import SupervisedProcess

AT_ONCE = 8  # sooner done, and more of a crowd
THREADED = Path(__file__).parents[1] / "tests/promises/threaded"
# Each limiter, and the scenario to replay.
SCENARIOS = {
    "user_in_a_global": "race:10",
    "user_in_a_global_async": "race:10",
    "locks_in_both_orders": "race:10",
    "lock_around_redis": "stall:3",
    "locked_state": "race:20",
    "to_thread": "race:20",
}


def threads() -> object:
    with Lab(choose_backend("local")) as lab:
        return [
            [*Audit(THREADED / f"{name}.py").run(lab, replay)] for name, replay in SCENARIOS.items()
        ]


def show(backend: str = "local") -> str:
    command = [sys.executable, "-m", "ratetraps", "show", "--json", "--backend", backend]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def verdicts(report: str) -> list[tuple[int, str, str]]:
    return [
        (trap["trap"], promise["name"], promise["verdict"])
        for trap in json.loads(report)["traps"]
        for promise in [trap["buggy"], *trap["fixed"]]
    ]


def repeats(name: str, run: Callable[[], object], first: object, runs: int) -> bool:
    counts = []
    for busy in (0, 8):
        with ExitStack() as load:
            for _ in range(busy):
                load.callback(SupervisedProcess([sys.executable, "-c", "while True: pass"]).stop)
            with ThreadPoolExecutor(AT_ONCE) as pool:
                counts.append(list(pool.map(lambda _: run(), range(runs))).count(first))
        print(f"{name}, beside {busy} busy processes: {counts[-1]} of {runs} identical", flush=True)
    return counts == [runs, runs]


def main(runs: int) -> int:
    passed = repeats("threads", threads, threads(), runs)
    if runs >= 25:
        first = show()
        passed &= repeats("traps", show, first, runs // 25)
        on_fake = verdicts(show("fake")) == verdicts(first)
        print(
            "on fakeredis:",
            "the same" if on_fake else "DIFFERENT",
            len(verdicts(first)),
            "verdicts",
        )
        passed &= on_fake
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 50))
