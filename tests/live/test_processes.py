"""A live audit starts the user's command, makes sure of its Redis, and leaves no process behind."""

import signal
import subprocess
import sys
import uuid
from itertools import takewhile

import psutil
import pytest
import redis

from ratetraps.course.traps import find_trap
from ratetraps.lab.redis.backends import free_port, local_redis
from support import RATETRAPS, flat, needs_redis, ratetraps

pytestmark = [pytest.mark.slow, needs_redis]

SOUND = find_trap("demoted_primary").fixed
RATE = ["--limit", "10", "--period", "3", "--user-header", "X-User"]


def test_an_app_that_does_not_start_has_its_last_output_shown(live):
    verdicts, _ = live("echo compiling; echo 'no module named shop' >&2; exit 3")
    assert {verdict.verdict for verdict in verdicts.values()} == {"unknown"}
    assert "status 3" in verdicts["basics"].detail
    assert "no module named shop" in verdicts["basics"].detail


def test_an_app_that_uses_its_own_redis_gets_one_request(live, serving):
    with local_redis() as port:
        verdicts, _ = live(f"REDIS_URL=redis://127.0.0.1:{port} {serving(SOUND)}")
        assert redis.Redis(port=port).info("commandstats")["cmdstat_eval"]["calls"] == 1
    assert verdicts["basics"].detail.startswith("no request reaches Redis")


@pytest.mark.parametrize("obstacle", ["PORT={port}", "mkdir {folder}/lock &&"])
def test_it_goes_on_with_one_copy(live, serving, write, tmp_path, obstacle):
    hourly = write(f"{SOUND.read_text()}\nold = allow\nallow = lambda r, u, *_: old(r, u, 3, 3600)")
    prefix = obstacle.format(port=free_port(), folder=tmp_path)
    verdicts, left_out = live(f"{prefix} {serving(hourly)}", limit=3, period=3600)
    assert "a second copy could not run" in left_out["shared"]
    assert verdicts["basics"].verdict == verdicts["race"].verdict == "kept"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to a subreaper")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_not_even_a_daemon(serving, ending):
    mark = uuid.uuid4().hex
    command = f"(trap '' TERM; MARK={mark} setsid {serving(SOUND)} &)"
    arguments = [*RATETRAPS, "audit", "--run", command, *RATE]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as audit:
        opening = "".join(takewhile(lambda line: "basics" not in line, audit.stdout))
        assert "takes about 29 s" in flat(opening)
        started = psutil.Process(audit.pid).children(recursive=True)
        assert sum(process.environ().get("MARK") == mark for process in started) == 2
        audit.send_signal(ending)
    _, alive = psutil.wait_procs(started, timeout=20)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_the_reports_show_a_live_finding_and_hide_the_commands_secret(serving, tmp_path):
    command = f"DB_PASSWORD=hunter2hunter2 {serving(find_trap('4').buggy)}"
    files = ["--html", tmp_path / "a.html", "--junit", tmp_path / "a.xml"]
    result = ratetraps("audit", "--run", command, *RATE, "--replay", "outage", *files)
    assert result.returncode == 1, result.stdout + result.stderr
    assert "runs for real" in result.stdout
    for report in (file.read_text() for file in files[1::2]):
        assert "Redis is down" in report
        assert "hunter2" not in report


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--seed", "3"], "no --seed"),
        (["--proxy", "10.0.0.1"], "loopback"),
        (["--app", "a:b"], "give one of"),
        (["--replay", "edge:3"], "--replay takes one of"),
    ],
)
def test_an_option_that_does_not_fit_is_refused_before_anything_starts(tmp_path, options, problem):
    result = ratetraps("audit", "--run", f"touch {tmp_path}/started", *RATE, *options)
    assert (result.returncode, (tmp_path / "started").exists()) == (2, False)
    assert problem in result.stderr
