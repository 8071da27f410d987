"""A lab keeps to one core only while it works, and two labs never pick the same one."""

import os
import sys

import pytest

from ratetraps.lab.core import Core

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can pin a thread")
FAR = {9000, 9001}  # no other lab claims these


@pytest.fixture
def allowed(monkeypatch):
    """Stands in for the cores that this thread may run on."""
    cores = [FAR]
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: cores[-1])
    monkeypatch.setattr(os, "sched_setaffinity", lambda _, new: cores.append(new))
    return lambda: cores[-1]


def test_each_lab_gets_a_core_of_its_own_while_one_is_free(allowed):
    cores, seen = [Core() for _ in range(3)], []
    for core in cores:
        core.claim()
        with core.pinned():
            seen.append(allowed())
        assert allowed() == FAR
    for core in cores:
        core.release()
    assert seen == [{9000}, {9001}, FAR]


def test_a_server_runs_on_the_same_cores_as_its_lab(lab, program):
    with lab.core.pinned():
        expected = sorted(os.sched_getaffinity(0))
    source = "import posix\ndef cores(redis): return sorted(posix.sched_getaffinity(0))"
    server = lab.server(program(source))  # os.sched_getaffinity would give the simulated cores
    call = server.start("cores")
    server.finish()
    assert call.value == expected
