"""The learner's answers, in exercises/. Nothing here overwrites one without keeping a copy."""

import difflib
import os
import re
import textwrap
from itertools import count
from pathlib import Path

from ratetraps.course.traps import CourseError, Trap, all_traps
from ratetraps.promises import PROMISES

SIDES = ("buggy", "fixed", "exercise")
_CONCURRENT = (
    "Requests may run at the same time, in several servers or in one: as threads, or as tasks if "
    "you use `async def`. They may be for one user or for several."
)


def folder() -> Path:
    """exercises/ in the current folder, unless the learner has changed into it."""
    here = Path()
    return (
        here
        if Path.cwd().name == "exercises" and any(here.glob("trap*.py"))
        else here / "exercises"
    )


def path_of(trap: Trap) -> Path:
    return folder() / f"{trap.folder.name}.py"


def answer_to(trap: Trap) -> Path:
    if not (path := path_of(trap)).exists():
        raise CourseError(f"there is no {path} here: run `ratetraps init` to write the exercises")
    return path


def side_of(trap: Trap, side: str) -> Path:
    """What `--impl` names."""
    return answer_to(trap) if side == "exercise" else trap.folder / f"{side}.{trap.language}"


def starter(trap: Trap) -> bytes:
    """The buggy code, under a header."""
    own = trap.promise not in PROMISES
    paragraphs = [
        f"Trap {trap.number}: {trap.title}",
        f"Goal: change this file so that it keeps `{trap.promise}`. {trap.goal}",
        *(f"Define: {signature}" for signature in trap.signatures),
        f"Promises required: {', '.join(trap.required)}.",
        *([_CONCURRENT] if {"race", "stall"} & set(trap.required) or own else []),
        f"Try: ratetraps lesson {trap.number}, check {trap.number}, hint {trap.number}",
    ]
    header = "".join(f"# {line}\n" for text in paragraphs for line in textwrap.wrap(text, 78))
    return f"{header}\n".encode() + trap.buggy.read_bytes()


def is_touched(trap: Trap) -> bool:
    """Whether the code has changed. The header does not count, as it differs between releases."""
    path = path_of(trap)
    return (
        path.is_file()
        and re.sub(rb"\A(#.*\n)+\n", b"", path.read_bytes()) != trap.buggy.read_bytes()
    )


def init() -> list[Trap]:
    """Write the exercises that are missing, and say which."""
    missing = [trap for trap in all_traps() if not os.path.lexists(path_of(trap))]
    for trap in missing:
        write_whole(path_of(trap), starter(trap))
    return missing


def reset(trap: Trap) -> Path | None:
    """Start an exercise again. Gives the backup of the answer, if there was one."""
    path, backup = answer_to(trap), None
    if path.read_bytes() != starter(trap):
        names = (folder() / "backups" / f"{path.stem}.{number}.py" for number in count(1))
        backup = next(name for name in names if not name.exists())
        write_whole(backup, path.read_bytes())
    write_whole(path, starter(trap))
    return backup


def solution(trap: Trap) -> list[str]:
    before, after = (p.read_text(encoding="utf-8").splitlines() for p in (trap.buggy, trap.fixed))
    return list(difflib.unified_diff(before, after, "buggy.py", "fixed.py", n=2, lineterm=""))


def write_whole(path: Path, content: bytes) -> None:
    """After an interruption the file is the old one or the new one, never a part."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
