"""What an exercise's file holds before the learner has worked on it."""

import codecs
import re
import textwrap
from pathlib import Path

from ratetraps.course.exercise import Exercise

# What goes beside TypeScript exercises, for npm and for an editor.
NODE_FILES = [Path(__file__).parent / "node" / name for name in ("package.json", "tsconfig.json")]

_COMMENT = {"py": "#", "ts": "//"}


def starter(exercise: Exercise) -> bytes:
    """The code to start from, under a header."""
    lines = (line for text in exercise.header() for line in textwrap.wrap(text, 77))
    header = "".join(f"{_COMMENT[exercise.language]} {line}\n" for line in lines)
    return f"{header}\n".encode() + exercise.start.read_bytes()


def is_starter(exercise: Exercise, content: bytes) -> bool:
    """The header does not count, as it differs between releases. Nor does how an editor saves."""
    lines = content.removeprefix(codecs.BOM_UTF8).rstrip().splitlines()
    content = b"".join(line.rstrip() + b"\n" for line in lines)
    header = rf"\A({_COMMENT[exercise.language]}.*\n)+\n".encode()
    return exercise.start.read_bytes() in (content, re.sub(header, b"", content))
