"""Saves what `ratetraps watch` shows on an 80x24 terminal, for sample wrong answers.

    python tests/benchmarks/first_screens.py FOLDER [SEED]

It picks 30 of the Python samples at random. FOLDER/screens.txt is for a reader who has not seen the
code, and FOLDER/faults.txt has the fault that each sample states. Needs redis-server.
"""

import ast
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1]))

from ratetraps.course.traps import find_trap
from support import CORPUS, broken_by
from terminal import Terminal

SAMPLES = 30


def first_screen(path):
    with TemporaryDirectory() as home:
        (folder := Path(home, "exercises")).mkdir()
        shutil.copy(path, folder / f"{find_trap(path.parent.name).stem}.py")
        with Terminal("watch", path.parent.name, cwd=home, rows=24) as terminal:
            terminal.wait_for("BROKEN", "q quit")
            return "\n".join(line.rstrip() for line in terminal.screen.display).rstrip()


if __name__ == "__main__":
    folder, seed = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    wrong = [path for path in sorted(CORPUS.glob("*/*.py")) if broken_by(path)]
    paths = random.Random(seed).sample(wrong, SAMPLES)
    with ThreadPoolExecutor(2) as pool:
        screens = list(pool.map(first_screen, paths))
    faults = [ast.get_docstring(ast.parse(path.read_bytes())) for path in paths]
    folder.mkdir(parents=True, exist_ok=True)
    for name, texts in [("screens", screens), ("faults", faults)]:
        numbered = (f"===== {number} =====\n{text}\n" for number, text in enumerate(texts, 1))
        (folder / f"{name}.txt").write_text("\n".join(numbered), encoding="utf-8")
