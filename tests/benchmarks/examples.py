"""Shows which wrong sample answers each named example is needed for.

    python tests/benchmarks/examples.py [PROMISE]

An example is needed if it catches a sample that the quick examples miss, and that the generator
misses under one of the seeds 0 to 3. With PROMISE, only the examples in that promise's own file are
tried. Exits 1 if an example is not needed. Then delete it, or add the sample that it was written
for. Needs redis-server.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from ratetraps.course.exercise import LANGUAGES
from ratetraps.course.traps import all_traps
from ratetraps.lab import Lab, choose_backend
from ratetraps.promises.registry import PROMISES
from ratetraps.search.check import Check, SearchOptions
from ratetraps.subject.file import PERIOD_IS_OPTIONAL, Source
from support import CORPUS, ROOT, broken_by

SEEDS = range(4)
LABS = 2


def checks():
    """Each wrong sample, with the promise that it breaks."""
    for trap in (trap for language in LANGUAGES for trap in all_traps(language)):
        for path in sorted((CORPUS / trap.name).glob(f"*.{trap.language}")):
            if name := broken_by(path):
                yield trap.check(path, name)
    for folder in ("near_misses", "reported", "threaded"):
        for path in sorted((ROOT / "tests/promises" / folder).glob("*.py")):
            if path.stem != "bucket" and (name := broken_by(path)):
                yield Check(Source.read(path, PERIOD_IS_OPTIONAL), name, PROMISES[name])


def name_of(example):
    return f"{example.__module__.rpartition('.')[2]}.{example.__name__}"


def needed_by(lab, check):
    """The examples without which this sample could pass."""

    def fails(examples, options):
        promise = replace(check.promise, examples=examples)
        return replace(check, promise=promise, options=options).fails(lab)

    if all(fails([], SearchOptions(seed)) for seed in SEEDS):
        return []
    return [e for e in check.promise.examples if fails([e], SearchOptions(budget=0))]


def in_one_lab(share):
    with Lab(choose_backend("local")) as lab:
        return [(e, check.source.program.path) for check in share for e in needed_by(lab, check)]


if __name__ == "__main__":
    every_check = list(checks())
    chosen = [check for check in every_check if sys.argv[1:] in ([], [check.name])]
    if not chosen:
        sys.exit(f"no sample breaks {sys.argv[1]}")
    quick = {example for check in every_check for example in check.promise.quick_examples}
    samples = {e: [] for check in chosen for e in check.promise.examples if e not in quick}
    if sys.argv[1:]:
        own = {check.promise.quick_examples[0].__module__ for check in chosen}
        samples = {example: [] for example in samples if example.__module__ in own}
    with ProcessPoolExecutor(LABS) as pool:
        for found in pool.map(in_one_lab, [chosen[number::LABS] for number in range(LABS)]):
            for example, path in found:
                samples.get(example, []).append(path.name)
    for example in sorted(samples, key=name_of):
        print(f"{name_of(example):<42}{', '.join(sorted(samples[example])) or 'NOT NEEDED'}")
    needed = sum(map(bool, samples.values()))
    print(f"{needed} of {len(samples)} examples are needed")
    sys.exit(needed < len(samples))
