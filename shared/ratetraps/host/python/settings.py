"""Tells the lab where the file gets its settings, so that a report can hide their values.

python-dotenv and django-environ set environment variables. pydantic-settings only reads files.
"""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from ratetraps.host.python.channel import channel
from ratetraps.host.python.loader import INSTALLED


def install() -> None:
    sys.addaudithook(_notice)


def _notice(event: str, args: tuple[Any, ...]) -> None:
    if event == "os.putenv":
        name, value = map(os.fsdecode, args)
        channel.outbox.append({"type": "variable", "name": name, "value": value})
    elif event == "open" and not isinstance(args[0], int):
        path = os.fsdecode(args[0])
        if not path.endswith((".py", ".pyc")) and not path.startswith(INSTALLED):
            _report_file(Path(path).absolute())


@cache  # each file is reported once
def _report_file(path: Path) -> None:
    channel.outbox.append({"type": "read", "path": str(path)})
