"""When servers cannot start, the message has the cause."""

import os
import shutil

import pytest

from ratetraps.lab import CannotJudge, Lab, Program


@pytest.fixture
def fake_node(write, monkeypatch):
    def fake_node(script):
        node = write(f"#!/bin/sh\n{script}", "bin/node")
        node.chmod(0o755)
        monkeypatch.setenv("PATH", str(node.parent), prepend=os.pathsep)

    return fake_node


def test_a_package_that_does_not_import_is_named(backend, write, monkeypatch):
    broken = write("raise ImportError('built for another Python')", "packages/time_machine.py")
    monkeypatch.setenv("PYTHONPATH", str(broken.parent), prepend=os.pathsep)
    cause = "cannot start server processes: ImportError: built for another Python$"
    with Lab(backend) as lab, pytest.raises(CannotJudge, match=cause):
        lab.inspect(Program.read(write("")))


@pytest.mark.parametrize("version", ["18.19.0", "20.5.1"])
def test_an_old_node_is_named_with_the_one_that_is_needed(lab, write, fake_node, version):
    fake_node(f"echo v{version}")
    with pytest.raises(CannotJudge, match=f"needs Node.js 20.6 or later, and yours is {version}"):
        lab.inspect(Program.read(write("", "mine.mjs")))


def test_a_node_that_does_not_start_says_why(lab, write, fake_node):
    fake_node("echo 'libuv.so.1 is missing' >&2; exit 127")
    with pytest.raises(CannotJudge, match=r"process died: libuv\.so\.1 is missing"):
        lab.inspect(Program.read(write("", "mine.mjs")))


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_host_does_not_need_the_global_crypto(lab, write, monkeypatch):
    monkeypatch.setenv("NODE_OPTIONS", f"--require {write('delete globalThis.crypto', 'no.cjs')}")
    assert "connect" in lab.inspect(Program.read(write("export const connect = () => 1", "a.mjs")))
