"""Runs ratetraps in a real terminal, and reads the screen."""

import sys

import pytest


class Terminal:
    def __init__(self, *args, cwd, rows=60):
        pexpect, pyte = pytest.importorskip("pexpect"), pytest.importorskip("pyte")
        self.screen = pyte.Screen(80, rows)
        self._stream = pyte.Stream(self.screen)
        command = ["-m", "ratetraps", *args]
        self.process = pexpect.spawn(
            sys.executable, command, cwd=cwd, dimensions=(rows, 80), encoding="utf-8", timeout=60
        )
        self.press = self.process.send

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.close(force=True)

    @property
    def text(self):
        return " ".join(" ".join(self.screen.display).split())

    def wait_for(self, *texts):
        while not all(text in self.text for text in texts):
            try:
                self._stream.feed(self.process.read_nonblocking(4096, timeout=60))
            except Exception:
                pytest.fail(f"never saw {texts} on:\n" + "\n".join(self.screen.display))

    def exit_status(self):
        self.process.read()
        return self.process.wait()
