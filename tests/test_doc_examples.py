"""Every command and every Python example in the README and docs/ is run.

The README's two set-up commands are run by .ci/run.
"""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from ratetraps.course import exercises, progress
from ratetraps.course.traps import find_trap
from ratetraps.lab.redis.backends import local_redis
from support import PYTEST, RATETRAPS, ROOT, needs_redis, run

PAGES = {
    page.name: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
TEXT = "\n".join(PAGES.values())
SHELL_LINES = "".join(re.findall(r"(?s)```sh\n(.*?)```", TEXT)).splitlines()
INLINE = re.findall(r"`((?:ratetraps|pytest|python)(?: [^`]*)?)`", TEXT)
COMMANDS = sorted({" ".join(command.split()) for command in SHELL_LINES + INLINE})
SHORTER = {
    "tools/no_luck.py": ["1"],
    "tools/audit_published.py": ["limits_fixed_window", "express_app"],
    "tests/benchmarks/limiter.py": ["2"],
    "tests/benchmarks/mutants.py": ["20"],
    "tests/benchmarks/seeds.py": ["1", "1", "20"],
    "tests/benchmarks/examples.py": ["skew"],
    "tests/benchmarks/scale.py": ["10000"],
    "tests/benchmarks/commands.py": ["short"],
}
ELSEWHERE = ("-c", "tools/build_site.py")  # the browser tests build the site
FILL_IN = {"N": "2", "FILE": "mine.py", "ALGORITHM": "token-bucket"}
FILL_IN |= {"FOLDER...": "class/ana", "class/*": "class/ana"}


def commands(program):
    found = [shlex.split(command, comments=True) for command in COMMANDS]
    filled = {tuple(FILL_IN.get(w, w) for w in words[1:]) for words in found if words[0] == program}
    return [pytest.param(args, id=" ".join(args).replace("trap", "t")) for args in sorted(filled)]


# Each script runs once, with the arguments in SHORTER in place of those on the page.
SCRIPTS = sorted({command.values[0][0] for command in commands("python")} - set(ELSEWHERE))


def last_written():
    """When each page and picture was last written."""
    paths = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.*"), *ROOT.glob("traps/*/README.md")]
    return {path: path.stat().st_mtime_ns for path in paths}


def test_no_command_is_of_a_kind_that_nothing_runs():
    # npm install is run by the node_examples fixture, and uvicorn by the example API's tests.
    known = ("ratetraps", "pytest", "python ", "python3 -m venv", "npm install", "REDIS_URL=")
    assert [command for command in COMMANDS if not command.startswith(known)] == []


@pytest.fixture
def learner(tmp_path, monkeypatch):
    """The exercises, of which the first two are right, a sound mine.py and a class."""
    monkeypatch.chdir(tmp_path)
    exercises.init()
    with progress.updating():
        pass  # saves it empty, so that no command has to rebuild it
    for trap in map(find_trap, "12"):
        shutil.copy(trap.fixed, exercises.path_of(trap))
    shutil.copy(find_trap("demoted_primary").fixed, "mine.py")
    (tmp_path / "class/ana").mkdir(parents=True)
    shutil.copy(exercises.path_of(find_trap("1")), "class/ana")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("args", commands("ratetraps"))
def test_ratetraps(request, learner, args):
    if any(word.endswith(".ts") for word in args):
        request.getfixturevalue("node_examples")
    if "ts" in args:
        request.getfixturevalue("node_packages")
    result = subprocess.run([*RATETRAPS, *args], input="q", capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("args", commands("pytest"))
def test_pytest(request, learner, args):
    if "ts" in args:
        request.getfixturevalue("node_packages")
    if args == ("-m", "slow") or any(word.startswith("tests/") for word in args):
        # CI runs these tests anyway. pytest fails here if the command selects none.
        result = run(PYTEST, *args, "--collect-only")
    else:
        result = run(PYTEST, ROOT / "traps", *args, cwd=learner)
    assert result.returncode == ("buggy" in args), result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS)
def test_tools_and_benchmarks(node_examples, node_packages, tmp_path, script):
    args = [tmp_path] if script == "tools/draw_pictures.py" else SHORTER.get(script, [])
    before = last_written()
    result = run([sys.executable], script, *args)
    # If a script refreshed the docs here, no test could find that they are out of date.
    assert last_written() == before
    # A benchmark exits 1 when it misses a target, which a busy machine can cause.
    assert result.returncode in ((0, 1) if "benchmarks" in script else (0,)), result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
@needs_redis
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "```python" in text])
def test_python(page):
    """A page's examples are one program. Any test functions in it are called at the end."""
    pytest.importorskip("fastapi")
    blocks = re.findall(r"(?s)```python\n(.*?)```", PAGES[page])
    source = "\n".join(blocks)
    source += "".join(f"\n{name}()" for name in re.findall(r"def (test_\w+)", source))
    with local_redis() as port:
        result = run([sys.executable, "-c", source], REDIS_URL=f"redis://127.0.0.1:{port}")
    assert result.returncode == 0, result.stderr
