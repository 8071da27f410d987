"""Shows that no verdict depends on luck. Too slow for the test suite.

    python tools/no_luck.py [RUNS]

Runs `ratetraps show --json` RUNS times (50), and RUNS times more beside eight busy
processes. Every verdict, detail, timeline and replay string must be the same each time, and the
verdicts must be the same on fakeredis.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from ratetraps.lab.supervised import SupervisedProcess

AT_ONCE = 8  # sooner done, and more of a crowd


def show(backend: str) -> str:
    command = [sys.executable, "-m", "ratetraps", "show", "--json", "--backend", backend]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def verdicts(report: str) -> list[tuple[int, str, str]]:
    return [
        (trap["trap"], promise["name"], promise["verdict"])
        for trap in json.loads(report)["traps"]
        for promise in [trap["buggy"], *trap["fixed"]]
    ]


def main(runs: int) -> int:
    first, differences = show("local"), 0
    for busy in (0, 8):
        with ExitStack() as load:
            for _ in range(busy):
                load.callback(SupervisedProcess([sys.executable, "-c", "while True: pass"]).stop)
            with ThreadPoolExecutor(AT_ONCE) as pool:
                same = list(pool.map(show, ["local"] * runs)).count(first)
        print(f"beside {busy} busy processes: {same} of {runs} runs identical", flush=True)
        differences += runs - same
    on_fake = verdicts(show("fake")) == verdicts(first)
    print(f"on fakeredis: {'the same' if on_fake else 'DIFFERENT'} {len(verdicts(first))} verdicts")
    return int(differences > 0 or not on_fake)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 50))
