"""Ctrl-C ends a command with status 130 and no traceback, even while it starts."""

import os
import sys
from pathlib import Path

import pytest

from support import RATETRAPS, run

# Python imports sitecustomize.py before the command. This one presses Ctrl-C at a chosen import.
INTERRUPT = """
import os, sys

def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        os.kill(os.getpid(), 2)

sys.addaudithook(interrupt)
"""


@pytest.mark.parametrize("module", ["click", "ratetraps.lab.lab", "rich.console"])
@pytest.mark.parametrize(
    "command", [RATETRAPS, [Path(sys.executable).with_name("ratetraps")]], ids=["module", "script"]
)
def test_ctrl_c_during_an_import(home, write, command, module):
    folder = write(INTERRUPT.format(module=module), "site/sitecustomize.py").parent
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    result = run(command, "list", cwd=home, PYTHONPATH=path)
    assert (result.returncode, result.stderr.strip()) == (130, "")
