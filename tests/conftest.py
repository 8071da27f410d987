import fcntl
import shutil
import signal
import textwrap

import pytest

from ratetraps.lab import Program
from support import ROOT, run

# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def same_backend_in_subprocesses(backend, monkeypatch):
    monkeypatch.setenv("RATETRAPS_BACKEND", backend.name)
    for name in ("FORCE_COLOR", "NO_COLOR", "GITHUB_ACTIONS", "PYTEST_ADDOPTS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def write(tmp_path):
    def write(source, name="mine.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def program(write):
    return lambda source: Program.read(write(source))


@pytest.fixture
def real_lab(lab):
    if lab.backend.name == "fake":
        pytest.skip("needs a real Redis")
    return lab


@pytest.fixture(scope="session")
def node_examples():
    """The examples/ folder, with its packages from npm."""
    return npm_install(ROOT / "examples")


@pytest.fixture(scope="session")
def node_packages():
    """The packages that the TypeScript traps need."""
    npm_install(ROOT)


def npm_install(folder):
    if not shutil.which("npm"):
        pytest.skip("needs Node.js and npm")
    with (folder / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # one xdist worker at a time
        installed = run(["npm", "install", "--no-package-lock", "--no-audit"], cwd=folder)
    assert installed.returncode == 0, installed.stderr
    return folder
