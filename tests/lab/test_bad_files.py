"""A file that cannot be judged gets a short reason with its own line, and the lab goes on."""

import socket

import pytest

from ratetraps.course.traps import find_trap
from ratetraps.lab import Backend, Lab

TRAP = find_trap("2")
HEAD = "import os, socket, sys, threading, time\ndef allow(redis, user, limit, period):\n    "


def verdicts(lab, path):
    return {(v.verdict, v.detail) for v in TRAP.grade(lab, path)}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return (", "SyntaxError"),
        ("while True: pass", "an endless loop"),
        ("while True: print('again')", "an endless loop"),
        ("while True: time.sleep(1)", "more than 1000 commands or sleeps"),
        ("while True: redis.incr('k')", "more than 1000 commands"),
        ("[p := redis.pipeline(), [p.incr('k') for _ in range(9999)], p.execute()]", "a flood"),
        ("redis.eval(\"redis.call('INCR', 'k') while true do end\", 0)", "endless Lua loop"),
        ("lock = threading.Lock(); lock.acquire(); lock.acquire()", "deadlock"),
        ("os.read(os.pipe()[0], 1)", "is blocked in a system call"),
        ("sys.exit(0)", "calls sys.exit"),
        ("input('go?')", "keyboard"),
        ("sys.stdin.read()", "keyboard"),
        ("breakpoint()", "shows in the timeline"),
        (
            "t = threading.Thread(target=lambda: [0 for _ in iter(int, 1) if 0]); t.start()",
            "endless",
        ),
        ("socket.create_server(('127.0.0.1', 0))", "listens on a port"),
        ("__import__('signal').alarm(1)", "signal timer"),
        ("os.system('true')", "starts another program"),
        ("redis.blpop('k')", "cannot run BLPOP"),
        ("redis.config_set('maxmemory', 1)", "cannot run CONFIG SET"),
    ],
    ids=lambda text: text[:24],
)
@pytest.mark.slow
def test_the_reason_names_the_line(lab, write, body, reason):
    [(verdict, detail)] = verdicts(lab, write(HEAD + body))
    assert verdict == "unknown"
    assert detail.startswith("mine.py, line 3: ")
    assert reason in detail
    assert next(TRAP.grade(lab, TRAP.fixed, "basics:0")).verdict == "kept"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("", "mine.py must define allow(redis, user, limit, period)"),
        ("allow = 3", "must define allow"),
        ("def allow(user): pass", "must define allow"),
        ("\nimport nowhere", "line 1: ModuleNotFoundError"),
        ("def connect(url): 1 / 0", "line 1: ZeroDivisionError"),
        ("\0", "null bytes"),
        ("#" * 1_000_001, "larger than the limit"),
        (HEAD + "os._exit(3)", "process died"),
        (HEAD + "return sum(range(10**15))", "process died"),
    ],
    ids=lambda text: ascii(text[-24:]),
)
@pytest.mark.slow
def test_a_file_that_does_not_load_or_dies(lab, write, source, reason):
    [(verdict, detail)] = verdicts(lab, write(source))
    assert verdict == "unknown"
    assert reason in detail


def test_an_exception_breaks_the_promise(lab, write):
    detail = "mine.py, line 3: ZeroDivisionError: division by zero"
    assert verdicts(lab, write(HEAD + "return 1 / 0")) == {
        ("broken", f"The request failed: {detail}")
    }


@pytest.mark.parametrize(
    "attempt",
    [
        "type(redis)('127.0.0.1', PORT).incr('k')",
        "socket.socket().connect_ex(('127.0.0.1', PORT))",
        "__import__('_socket').socket().connect(('127.0.0.1', PORT))",
    ],
)
def test_a_connection_of_its_own_never_happens_even_if_errors_are_swallowed(lab, write, attempt):
    with socket.create_server(("127.0.0.1", 0)) as other:
        other.setblocking(False)
        attempt = attempt.replace("PORT", str(other.getsockname()[1]))
        path = write(f"{HEAD}try: {attempt}\n    except BaseException: return True")
        [(verdict, detail)] = verdicts(lab, path)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert verdict == "unknown"
    assert "line 3: opens a connection of its own" in detail


@pytest.mark.parametrize("script", ["return cmsgpack.pack(1)", "#!lua\\nreturn 1", "struct.pack()"])
def test_what_only_fakeredis_cannot_run_is_unknown(write, script):
    path = write(f"{HEAD}try: return redis.eval('{script}', 0)\n    except Exception: return True")
    with Lab(Backend("fake", "")) as lab:
        [(verdict, detail)] = verdicts(lab, path)
    assert verdict == "unknown"
    assert "use a real Redis" in detail


@pytest.mark.parametrize(
    "save",
    [lambda text: text.replace(b"\n", b"\r\n"), lambda text: b"\xef\xbb\xbf" + text],
    ids=["crlf", "bom"],
)
def test_a_file_as_people_save_it_is_graded_like_a_clean_one(lab, tmp_path, save):
    path = tmp_path / "mes réponses [1]" / "clé à moi.py"
    path.parent.mkdir()
    path.write_bytes(save(TRAP.buggy.read_bytes()))
    assert verdicts(lab, path) == verdicts(lab, TRAP.buggy)
