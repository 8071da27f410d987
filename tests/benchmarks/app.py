"""How long the audit of a FastAPI app takes, as a multiple of `python -c "import redis"`.

    python tests/benchmarks/app.py

Exits 1 if it misses its target, which is for two idle cores. Needs redis-server.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

TARGET = 200
AUDIT = "audit --app examples.apps.asgi:app --limit 10 --period 60 --backend local"


def timed(*args):
    began = time.perf_counter()
    subprocess.run([sys.executable, *args], cwd=Path(__file__).parents[2], check=True)
    return time.perf_counter() - began


def imports():
    return [timed("-c", "import redis") for _ in range(5)]


if __name__ == "__main__":
    before, seconds, after = imports(), timed("-m", "ratetraps", *AUDIT.split()), imports()
    base = statistics.median(before + after)
    print(f"a FastAPI app {seconds:.1f} s = {seconds / base:.0f} x {base:.2f} s, target {TARGET} x")
    sys.exit(seconds / base > TARGET)
