"""Both distributions, installed outside the checkout, with no Docker and no redis-server."""

import json
import shutil
import sys
import tomllib
import zipfile

import pytest

from support import ROOT, run

UV = [sys.executable, "-m", "uv"]
pytest.importorskip("uv")
pytestmark = pytest.mark.slow

FOLDERS = {"ratetraps": ".", "ratetraps-limiter": "distributions/limiter"}
# Nothing can listen at this socket, so the limiter decides in memory.
USE_THE_LIMITER = """
from ratetraps.limiter import Limiter, TokenBucket
limiter = Limiter("unix:///dev/null", TokenBucket(2, 86400))
print([limiter.hit("ana").allowed for _ in range(3)])
"""


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """Built by way of the sdist."""
    found = {}
    for name, folder in FOLDERS.items():
        out = tmp_path_factory.mktemp("dist")
        built = run(UV, "build", "--out-dir", out, ROOT / folder)
        assert built.returncode == 0, built.stderr
        [found[name]] = out.glob("*.whl")
    return found


@pytest.fixture(params=["wheel", "git"])
def sources(request):
    if request.param == "wheel":
        return request.getfixturevalue("wheels")
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    url = f"git+{ROOT.as_uri()}@{run(['git', 'rev-parse', 'HEAD']).stdout.strip()}"
    return {"ratetraps": url, "ratetraps-limiter": f"{url}#subdirectory=distributions/limiter"}


class Venv:
    def __init__(self, folder):
        self.folder, self.path = folder, folder / "my venv é"
        assert run(UV, "venv", "--python", sys.executable, self.path).returncode == 0
        self.python = self.path / "bin/python"

    def uv_pip(self, command, *args):
        return self._succeed([*UV, "pip", command, "--python", self.python], *args)

    def pip(self, *args):
        return self._succeed([self.python, "-m", "pip"], *args)

    def limits(self):
        return self._succeed([self.python, "-c", USE_THE_LIMITER]) == "[True, True, False]\n"

    def _succeed(self, command, *args):
        result = run(command, *args, cwd=self.folder)
        assert result.returncode == 0, result.stderr
        return result.stdout


@pytest.fixture
def venv(tmp_path):
    return Venv(tmp_path)


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_wheel_installs_one_name_and_no_pytest_plugin(wheels):
    files = contents(wheels["ratetraps"])
    [info] = {name.split("/")[0] for name in files} - {"ratetraps"}
    assert b"pytest11" not in files[f"{info}/entry_points.txt"]


def test_the_wheels_have_the_same_limiter_and_no_file_in_common(wheels):
    full, small = contents(wheels["ratetraps"]), contents(wheels["ratetraps-limiter"])
    assert not full.keys() & small.keys()
    moved = {name.replace("/_limiter/", "/limiter/"): text for name, text in full.items()}
    own = {name: text for name, text in small.items() if name.startswith("ratetraps/")}
    assert own == {name: text for name, text in moved.items() if "/limiter/" in name}
    assert "ratetraps/limiter/lua/clock.lua" in own


def test_the_two_have_the_same_version_and_bounds():
    full, small = (
        tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]
        for folder in FOLDERS.values()
    )
    assert all(small[field] == full[field] for field in ("version", "requires-python"))
    assert set(small["dependencies"]) < set(full["dependencies"])


def test_show_and_the_limiter_work_with_python_alone(venv, sources, tmp_path):
    venv.uv_pip("install", sources["ratetraps"])
    bare = {"PATH": "", "HOME": str(tmp_path), "DOCKER_HOST": "unix:///dev/null"}
    show = [venv.path / "bin/ratetraps", "show", "2", "--backend", "auto"]
    result = run(show, cwd=tmp_path, **bare)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.startswith("backend: fake")
    assert venv.limits()


def test_typescript_runs_from_the_wheel_on_the_learner_s_packages(venv, wheels, node_packages):
    venv.uv_pip("install", wheels["ratetraps"])
    show = [venv.path / "bin/ratetraps", "show", "5", "--lang", "ts"]
    result = run(show, cwd=venv.folder, NODE_PATH="")
    assert (result.returncode, result.stdout) == (2, "")
    assert "npm install" in result.stderr

    (venv.folder / "exercises").mkdir()
    (venv.folder / "exercises/node_modules").symlink_to(ROOT / "node_modules")
    result = run(show, cwd=venv.folder, NODE_PATH="")
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_limiter_alone_brings_only_redis_py_and_hiredis(venv, sources):
    venv.uv_pip("install", sources["ratetraps-limiter"])
    names = {package["name"] for package in json.loads(venv.uv_pip("list", "--format", "json"))}
    # redis-py wants async-timeout before Python 3.11.3.
    assert names - {"async-timeout"} == {"ratetraps-limiter", "redis", "hiredis"}
    assert venv.limits()


@pytest.mark.parametrize("removed", FOLDERS)
def test_pip_can_remove_either_without_harm_to_the_other(venv, wheels, removed):
    venv.uv_pip("install", "pip", *wheels.values())
    assert venv.limits()
    venv.pip("uninstall", "--yes", removed)
    assert venv.limits()


def test_it_installs_beside_limits(venv, wheels):
    venv.uv_pip("install", wheels["ratetraps"], "limits[redis]==5.8.0")
    assert venv.limits()


def test_the_fixture_works_in_another_project(venv, wheels, tmp_path):
    venv.uv_pip("install", wheels["ratetraps"])
    project = shutil.copytree(ROOT / "examples/own_code", tmp_path / "shop")
    pytest_there = [venv.python, "-m", "pytest", "test_shop.py"]
    red = run(pytest_there, cwd=project)
    assert (red.returncode, "DECRBY stock:tv 1 -> -1" in red.stdout) == (1, True), red.stdout
    shutil.copy(project / "shop_fixed.py", project / "shop.py")
    assert run(pytest_there, cwd=project).returncode == 0
