"""Helpers for the tests that run ratetraps as a person would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORPUS = ROOT / "tests/corpus"  # sample answers, in a folder for each trap
RATETRAPS = [sys.executable, "-m", "ratetraps"]
PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]

needs_redis = pytest.mark.skipif(
    not (shutil.which("redis-server") or shutil.which("valkey-server")),
    reason="needs redis-server on PATH",
)


def run(command, *args, cwd=ROOT, **env):
    return subprocess.run(
        [*command, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def ratetraps(*args, **options):
    return run(RATETRAPS, *args, **options)


def flat(text):
    """Undo the wrapping of long lines."""
    return " ".join(text.split())


def claim(path):
    """The promise and the rule that a sample's first words say it breaks. Both are None if it says
    that it is sound."""
    pattern = r'(?:"""|// )(?:Sound|Breaks ([\w-]+)(?: \((\w+)\))?):'
    return re.match(pattern, path.read_text(encoding="utf-8")).groups()


def broken_by(path):
    return claim(path)[0]


def found(verdict):
    """What a verdict shows, in the form of a claim."""
    assert verdict.verdict != "unknown", verdict.detail
    return (verdict.name, verdict.finding.rule) if verdict.finding else (None, None)
