import shlex
import sys
from pathlib import Path

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.audit.settings import Command
from ratetraps.subject.route import Route

SERVE = Path(__file__).with_name("apps") / "serve.py"


@pytest.fixture
def serving():
    """The command that serves a limiter's file over HTTP, at 10 per 3 s."""
    return lambda file: shlex.join([sys.executable, str(SERVE), str(file), "10", "3"])


@pytest.fixture
def live(real_lab):
    """Audits a command. Gives its verdicts by name, and what it left out."""

    def live(command, replay=None, *, limit=10, period=3, user_header="X-User", **route):
        audit = Audit(Command(command, Route(user_header=user_header, **route)), limit, period)
        verdicts = {verdict.name: verdict for verdict in audit.run(real_lab, replay)}
        return verdicts, audit.method.left_out

    return live
