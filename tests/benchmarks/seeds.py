"""Shows that no sound sample answer fails under other seeds.

    python tests/benchmarks/seeds.py [FIRST LAST [N]]

It runs each sound answer in tests/corpus against the generated scenarios of all that its trap
requires, under each seed from FIRST to LAST (1 to 20). The examples do not depend on the seed, so
they are left out. With N, only every Nth check is run. Exits 1 if any check is not kept. Needs
redis-server.
"""

import sys
from dataclasses import replace
from pathlib import Path

from ratetraps.course.exercise import LANGUAGES
from ratetraps.course.traps import all_traps
from ratetraps.lab import choose_backend
from ratetraps.search.check import SearchOptions
from ratetraps.search.workers import ParallelLab

CORPUS = Path(__file__).parents[1] / "corpus"


def checks(seed):
    for trap in (trap for language in LANGUAGES for trap in all_traps(language)):
        for path in sorted((CORPUS / trap.name).glob(f"*.{trap.language}")):
            if "Sound:" in path.read_text(encoding="utf-8").partition("\n")[0]:
                for name, promise in trap.required.items():
                    generated = replace(promise, quick_examples=(), examples=())
                    options = SearchOptions(seed)
                    yield replace(trap.check(path, name), promise=generated, options=options)


if __name__ == "__main__":
    first, last, step, *_ = map(int, [*(sys.argv[1:] or (1, 20)), 1])
    failures = 0
    with ParallelLab(choose_backend("local")) as lab:
        for seed in range(first, last + 1):
            jobs = list(checks(seed))[::step]
            for check, verdict in zip(jobs, lab.run(jobs), strict=True):
                if verdict.verdict != "kept":
                    failures += 1
                    path = check.source.program.path.relative_to(CORPUS)
                    print(f"{path} {verdict.replay or verdict.name}: {verdict.detail}")
            print(f"seed {seed}: {len(jobs)} checks; {failures} failures so far", flush=True)
    sys.exit(bool(failures))
