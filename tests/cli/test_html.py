"""--html. tests/browser has what a browser makes of the page."""

import json
import os
import re
from pathlib import Path

import pytest

from pages import code_at, first_row, viewers
from ratetraps.cli import files
from ratetraps.course.exercise import CourseError
from ratetraps.course.traps import find_trap
from support import ratetraps

TRAP = find_trap("double_spend")
LEAKY_APP = """
import os
import redis
client = redis.Redis.from_url(os.environ["REDIS_URL"])
def app(environ, start_response):
    print(__file__, os.environ["DATABASE_PASSWORD"], environ["HTTP_AUTHORIZATION"])
    key = environ["HTTP_AUTHORIZATION"].split()[1] + environ["REMOTE_ADDR"]
    count = client.incr(key)
    client.expire(key, 60, nx=True)
    start_response("200 OK" if count <= 10 else "429 Too Many Requests", [])
    return [b""]
"""


def test_the_page_changes_neither_the_output_nor_the_exit_status(tmp_path):
    page = tmp_path / "new folder/page.html"
    command = ["check", 2, TRAP.buggy, "--json", "--replay", "race:0.ABBA"]
    plain, with_page = ratetraps(*command), ratetraps(*command, "--html", page)
    assert (with_page.returncode, with_page.stdout, with_page.stderr) == (1, plain.stdout, "")
    [viewer] = viewers(page.read_text(encoding="utf-8"))
    assert viewer["detail"] == json.loads(plain.stdout)["promises"][0]["detail"]


def test_a_file_that_must_not_be_written_is_refused_and_nothing_is_emptied(tmp_path, write):
    mine, helper, report = (write("kept", name) for name in ("mine.py", "helper.py", "out.xml"))
    (link := tmp_path / "link.html").hardlink_to(mine)
    for html, what in [(link, "limiter's own"), (helper, "a source file"), (report, "of --junit")]:
        with pytest.raises(CourseError, match=what):
            files.prepare({"--junit": report, "--html": html}, [mine])
    assert {path.read_text() for path in (mine, helper, report)} == {"kept"}


@pytest.mark.parametrize(
    "command",
    [
        ["show", 2],
        ["check", 2, TRAP.buggy],
        ["build", "token-bucket", TRAP.buggy],
        ["audit", TRAP.buggy, "--junit", "old.xml"],
    ],
    ids=lambda command: command[0],
)
def test_a_mistyped_option_leaves_an_earlier_report_as_it_was(tmp_path, write, command):
    write("old", "old.html")
    write("old", "old.xml")
    result = ratetraps(*command, "--html", "old.html", "--replay", "rcae", cwd=tmp_path)
    assert result.returncode == 2
    found = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert found == {"old.html": "old", "old.xml": "old"}


def test_an_audit_that_judges_nothing_leaves_an_earlier_report_as_it_was(tmp_path, write):
    page, rate = write("earlier", "report.html"), ["--limit", 5, "--period", 60]
    outputs = ["--html", page, "--junit", "new.xml"]
    result = ratetraps("audit", "--app", "mian:app", *rate, *outputs, cwd=tmp_path)
    assert (result.returncode, page.read_text()) == (2, "earlier")
    assert "report.html is left as it was" in result.stderr
    assert "cannot find the module mian" in (tmp_path / "new.xml").read_text()


def test_a_full_disk_leaves_an_earlier_report_as_it_was(tmp_path, write, monkeypatch):
    def write_half(path, content):
        path.write_text("ne")
        raise OSError("No space left on device")

    report = write("old", "page.html")
    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(OSError, match="No space"):
        files.write(report, b"new")
    assert (list(tmp_path.iterdir()), report.read_text()) == ([report], "old")


def test_a_new_report_keeps_the_old_ones_link_and_permissions(tmp_path, write):
    (report := write("old", "page.html")).chmod(0o600)
    (link := tmp_path / "latest.html").symlink_to(report)
    files.write(link, b"new")
    assert (report.read_text(), report.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_report_can_go_into_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    files.prepare({"--junit": pipe}, [])
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        files.write(pipe, b"new")
        assert reader.read() == b"new"


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["show", 2],
        ["check", 2, "mine.py"],
        ["build", "token-bucket", "mine.py"],
        ["audit", "mine.py"],
        ["audit", "--app", "mine:app", "--limit", 5, "--period", 60],
    ],
    ids=["show", "check", "build", "audit", "app"],
)
def test_a_bad_file_is_refused_before_the_run(tmp_path, write, command):
    mine = write("kept")
    for html, message in [(tmp_path, "Is a directory"), ("mine.py", "would overwrite")]:
        result = ratetraps(*command, "--html", html, cwd=tmp_path)
        assert (result.returncode, result.stdout) == (2, "")
        assert message in result.stderr
    assert mine.read_text() == "kept"


@pytest.mark.slow
def test_an_apps_page_has_no_header_variable_or_path_even_if_the_app_prints_them(tmp_path, write):
    write(LEAKY_APP, "leaky.py")
    result = ratetraps(
        *("audit", "--app", f"{tmp_path}/leaky.py:app", "--limit", 10, "--period", 60),
        *("--header", "Authorization: Bearer t0ps3cr3t", "--replay", "edge"),
        *("--html", tmp_path / "page.html", "--include-logs"),
        DATABASE_PASSWORD="correct-horse",
    )
    assert (result.returncode, "t0ps3cr3t" in result.stdout) == (1, True)
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert [word for word in ("t0ps3cr3t", "correct-horse", str(tmp_path)) if word in html] == []
    [viewer] = viewers(html)
    assert first_row(viewer, "says")["text"] == "says: .../leaky.py [hidden] [hidden]"
    assert code_at(viewer, first_row(viewer, "INCRBY [hidden]")).startswith("count = ")
    assert viewer["chart"]["most"] == 11  # the limit, and the one more that `edge` allows


@pytest.mark.slow
def test_a_new_build_is_graded_for_its_page(tmp_path):
    result = ratetraps("build", "token-bucket", "--html", "page.html", cwd=tmp_path)
    [viewer] = viewers((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert (result.returncode, viewer["promise"]) == (1, "model")
    assert viewer["source"]["name"] == "build_token_bucket.py"


@pytest.mark.slow
def test_a_file_that_cannot_be_read_gets_a_page_that_says_so(tmp_path):
    result = ratetraps("audit", tmp_path / "absent.py", "--html", page := tmp_path / "page.html")
    assert result.returncode == 2
    assert "cannot read .../absent.py" in page.read_text(encoding="utf-8")


def test_a_builds_page_has_its_date_its_command_and_its_stages(tmp_path):
    page = tmp_path / "page.html"
    ratetraps("build", "token-bucket", TRAP.buggy, "--replay", "race", "--html", page)
    text = page.read_text(encoding="utf-8")
    assert re.search(r"Made on \d{4}-\d\d-\d\d by <code>ratetraps build token-bucket ", text)
    assert '<a href="#s2">Stage 2: many servers</a> (1 broken)' in text
    assert str(tmp_path) not in text
