"""For your own test suite: the fixture `redis_lab`, and the audit as an assertion.

To get the fixture, name this module in `pytest_plugins`. docs/your-own-code.md teaches it.

PYTEST_DONT_REWRITE, so that pytest does not warn when a test has imported this module first.
"""

from ratetraps.lab import Fault
from ratetraps.testing.audit import assert_keeps_promises
from ratetraps.testing.calls import RemoteError, ServerDied
from ratetraps.testing.fixture import RedisLab
from ratetraps.testing.plugin import (
    pytest_runtest_call,
    pytest_runtest_makereport,
    ratetraps_lab,
    redis_lab,
)

__all__ = [
    "Fault",
    "RedisLab",
    "RemoteError",
    "ServerDied",
    "assert_keeps_promises",
    "pytest_runtest_call",
    "pytest_runtest_makereport",
    "ratetraps_lab",
    "redis_lab",
]
