"""Shows that a busy machine does not make a live audit blame a sound app.

    python tests/benchmarks/live_under_load.py [RUNS]

It starts four processes that never sleep, and then audits a sound app RUNS times (20). Four apps
take turns, one for each algorithm. It prints each verdict that is not kept, and exits 1 if any is
broken. Needs redis-server.
"""

import shlex
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from ratetraps.audit.audit import Audit
from ratetraps.audit.settings import Command
from ratetraps.lab import Lab, choose_backend
from ratetraps.subject.route import Route

ROOT = Path(__file__).parents[2]
SERVE = ROOT / "tests/live/apps/serve.py"
SOUND = [
    ROOT / f"tests/promises/sound/{name}.py"
    for name in ("token_bucket", "gcra", "sliding_log", "sliding_counter")
]
LIMIT, PERIOD, BUSY_PROCESSES = 5, 2, 4


def main(runs):
    tally, began = Counter(), time.monotonic()
    with ExitStack() as stack:
        for _ in range(BUSY_PROCESSES):
            # Linux shares the processor between sessions first, so each needs its own.
            spin = [sys.executable, "-c", "while True: pass"]
            busy = stack.enter_context(subprocess.Popen(spin, start_new_session=True))
            stack.callback(busy.kill)
        lab = stack.enter_context(Lab(choose_backend("local")))
        for number in range(runs):
            limiter = SOUND[number % len(SOUND)]
            command = shlex.join(map(str, [sys.executable, SERVE, limiter, LIMIT, PERIOD]))
            for verdict in Audit(Command(command, Route(user_header="X-User")), LIMIT, PERIOD).run(
                lab
            ):
                tally[verdict.verdict] += 1
                if verdict.verdict != "kept":
                    print(f"{limiter.name}: {verdict.name} is {verdict.verdict}: {verdict.detail}")
    print(f"{runs} audits, {(time.monotonic() - began) / runs:.0f} s each: {dict(tally)}")
    return bool(tally["broken"])


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 20))
