"""What an exercise's file holds before the learner has worked on it."""

import codecs
import re
import textwrap
from pathlib import Path

from ratetraps.course.builds import Build
from ratetraps.course.traps import Trap
from ratetraps.promises import PROMISES

Exercise = Trap | Build

# What goes beside TypeScript exercises, for npm and for an editor.
NODE_FILES = [Path(__file__).parent / "node" / name for name in ("package.json", "tsconfig.json")]

_COMMENT = {"py": "#", "ts": "//"}
_CONCURRENT = {
    "py": "Requests may run at the same time, in several servers or in one: as threads, or as "
    "tasks if you use `async def`. They may be for one user or for several.",
    "ts": "Requests may run at the same time, in several servers or in one, where another can run "
    "at each `await`. They may be for one user or for several.",
}


def starter(exercise: Exercise) -> bytes:
    """The code to start from, under a header."""
    paragraphs = _trap_header(exercise) if isinstance(exercise, Trap) else _build_header(exercise)
    lines = (line for text in paragraphs for line in textwrap.wrap(text, 77))
    header = "".join(f"{_COMMENT[exercise.language]} {line}\n" for line in lines)
    return f"{header}\n".encode() + _code(exercise)


def is_starter(exercise: Exercise, content: bytes) -> bool:
    """The header does not count, as it differs between releases. Nor does how an editor saves."""
    lines = content.removeprefix(codecs.BOM_UTF8).rstrip().splitlines()
    content = b"".join(line.rstrip() + b"\n" for line in lines)
    header = rf"\A({_COMMENT[exercise.language]}.*\n)+\n".encode()
    return _code(exercise) in (content, re.sub(header, b"", content))


def _code(exercise: Exercise) -> bytes:
    return (exercise.buggy if isinstance(exercise, Trap) else exercise.blank).read_bytes()


def _trap_header(trap: Trap) -> list[str]:
    concurrent = trap.promise not in PROMISES or {"race", "stall"} & set(trap.required)
    return [
        f"Trap {trap.number}: {trap.title}",
        f"Goal: change this file so that it keeps `{trap.promise}`. {trap.goal}",
        *(f"Define: {signature}" for signature in trap.signatures),
        f"Promises required: {', '.join(trap.required)}.",
        *([_CONCURRENT[trap.language]] if concurrent else []),
        f"Try: ratetraps lesson {trap.number}, check {trap.number}, hint {trap.number}",
    ]


def _build_header(build: Build) -> list[str]:
    return [
        f"Build a {build.title}, in {len(build.stages)} stages.",
        f"Try: ratetraps lesson {build.name}, and watch {build.name}",
    ]
