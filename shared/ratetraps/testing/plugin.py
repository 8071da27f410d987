"""The fixture `redis_lab`, and the timeline that pytest shows when a test with it fails."""

import os
import shlex
from collections.abc import Generator, Iterator

import pytest

from ratetraps.lab import Lab, choose_backend
from ratetraps.report.timeline import timeline
from ratetraps.testing.fixture import RedisLab

REPLAY_VARIABLE = "RATETRAPS_REPLAY"
_REDIS_LAB = pytest.StashKey[RedisLab]()


@pytest.fixture(scope="session")
def ratetraps_lab() -> Iterator[Lab]:
    """For `redis_lab`. Under pytest-xdist, each worker has one, with its own Redis."""
    with Lab(choose_backend()) as lab:
        yield lab


@pytest.fixture
def redis_lab(ratetraps_lab: Lab, request: pytest.FixtureRequest) -> Iterator[RedisLab]:
    """An empty Redis, in which the test picks the order of commands, the time and the faults."""
    lab = RedisLab(ratetraps_lab, request.path.parent, os.environ.get(REPLAY_VARIABLE, ""))
    request.node.stash[_REDIS_LAB] = lab
    yield lab
    lab.redis.connection_pool.disconnect()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    yield
    if lab := item.stash.get(_REDIS_LAB, None):
        lab.raise_unread_error()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    lab = item.stash.get(_REDIS_LAB, None)
    add_section = getattr(report.longrepr, "addsection", None)
    if lab and add_section and report.failed and call.when == "call":
        lines = [line for _, line in timeline(lab.rows)]
        if lab.replay:
            name = item.nodeid.partition("::")[2]
            test = shlex.quote(f"{os.path.relpath(item.path)}::{name}")
            lines += ["", "To run only this case:", f"{REPLAY_VARIABLE}={lab.replay} pytest {test}"]
        add_section("what happened, step by step", "\n".join(lines))
    return report
