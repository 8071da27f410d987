"""The conformance suite for docs/protocol.md. Every test runs against each host, with no lab."""

import os
import re
import sys
import typing

import pytest

from ratetraps import protocol
from ratetraps.lab import Program
from ratetraps.lab.errors import ProtocolError
from ratetraps.lab.servers.processes import ProcessPool
from support import ROOT

THREADS = """
import logging, os, random, socket, sys, time
def connect(url): return url
def echo(client, value): return value
def client(client): return client
def fail(client): raise ValueError("no")
def nap(client, seconds): time.sleep(seconds); return seconds
def clocks(client): return [time.time(), time.monotonic()]
def identity(client): return [os.getpid(), socket.gethostname(), random.random()]
def cores(client):
    return len(os.sched_getaffinity(0))
def speak(client):
    print("a", 1)
    print("b", file=sys.stderr)
    os.write(2, b"c")
    sys.stdout.buffer.write(b"d")
def talk(client, text):
    with socket.create_connection(("127.0.0.1", 1)) as connection:
        connection.sendall(text.encode())
        return connection.recv(100).decode()
def leave(client): sys.exit()
def complain(client, text): logging.error(text)
def configure(client, path): os.environ["NEW"] = open(path).read()
"""
TASKS = (
    THREADS
    + """
import asyncio
async def echo(client, value): return value
async def fail(client): raise ValueError("no")
async def nap(client, seconds): await asyncio.sleep(seconds); return seconds
async def talk(client, text):
    reader, writer = await asyncio.open_connection("127.0.0.1", 1)
    writer.write(text.encode())
    reply = await reader.read(100)
    writer.close()
    return reply.decode()
"""
)
PROMISES = """
import fs from "node:fs"; import net from "node:net"; import os from "node:os";
export const connect = (url) => url;
export const echo = (client, value) => value;
export const client = (client) => client;
export function fail(client) { throw new Error("no") }
export const nap = (client, time) => new Promise((end) => setTimeout(end, time * 1e3, time));
export const clocks = (client) => [Date.now() / 1000, performance.now() / 1000];
export const identity = (client) => [process.pid, os.hostname(), Math.random()];
export const cores = (client) => os.availableParallelism();
export function speak(client) {
  console.log("a", 1); console.error("b"); fs.writeSync(2, "c"); fs.writeSync(1, "d");
}
export const talk = (client, text) => new Promise((resolve, reject) => {
  const socket = net.connect(1, "127.0.0.1", () => socket.write(text));
  const end = (data = "") => { socket.destroy(); resolve(data.toString()) };
  socket.on("data", end).on("end", end).on("error", reject);
});
export const leave = (client) => process.exit();
export const complain = (client, text) => console.error(text);
export const configure = (client, path) => { process.env.NEW = fs.readFileSync(path, "utf8") };
"""
FILES = {"threads": THREADS, "tasks": TASKS, "promises": PROMISES}
WALL, MONOTONIC = 2_000_000_000_000_000, 5_000_000
TO_LAB = {
    name: kind
    for kind in typing.get_args(protocol.ToLab)
    for name in typing.get_args(kind.__annotations__["type"])
}


class Host:
    def __init__(self, process, program):
        self.process, self.program, self.passed = process, program, 0

    def turn(self, *messages, after=0):
        """Gives the report's messages, each checked against its type."""
        self.passed += after
        times = {"wall": WALL + self.passed, "monotonic": MONOTONIC + self.passed}
        self.report = self.process.exchange({**times, "messages": list(messages)})
        assert set(self.report) == set(protocol.Report.__annotations__)
        for message in self.report["messages"]:
            assert set(message) == set(TO_LAB[message["type"]].__annotations__)
        return self.report["messages"]

    def load(self, server="A", parent=None, app=None, seed=""):
        source, path = self.program.source.decode("latin-1"), str(self.program.path)
        fields = {"path": path, "source": source, "entry_points": ["echo"], "url": "redis://here"}
        fields |= {"seed": seed}
        fields |= {"app": app, "entry_points": ["request"]} if app else {"app": None}
        return self.turn({"type": "load", "call": 1, "server": server, "parent": parent, **fields})

    def value(self, function, *args):
        [result] = self.turn(call(2, function, *args))
        return result["value"]


def call(number, function, *args):
    return {"type": "call", "call": number, "function": function, "args": args}


@pytest.fixture(scope="module")
def pool():
    pool = ProcessPool()
    yield pool
    pool.stop()


@pytest.fixture(params=FILES)
def start(request, pool, write, tmp_path):
    name, hosts = "mine.py", []
    if request.param == "promises":
        packages, name = request.getfixturevalue("node_examples") / "node_modules", "mine.mjs"
        (tmp_path / "node_modules").symlink_to(packages)
    program = Program.read(write(FILES[request.param], name))

    def start():
        hosts.append(Host(pool.take(program), program))
        return hosts[-1]

    yield start
    for host in hosts:
        host.process.kill()


@pytest.fixture
def host(start):
    host = start()
    [loaded] = host.load()
    assert (loaded["type"], loaded["call"], loaded["functions"]["talk"]) == ("loaded", 1, 2)
    return host


def test_a_result_has_its_value_and_its_truth(host):
    cases = [(True, True), (0, False), (None, False), ("é", True), (1.5, True)]
    for value, truth in [*cases, ([False, 6], None), ({"a": 1}, None)]:
        expected = {"type": "result", "call": 7, "value": value, "truth": truth}
        assert host.turn(call(7, "echo", value)) == [expected]
    assert host.value("client") == "redis://here"


def test_an_error_names_its_line(host):
    [error] = host.turn(call(2, "fail"))
    assert (error["type"], error["call"]) == ("error", 2)
    assert re.fullmatch(r"mine\.\w+, line \d+: (Value)?Error: no", error["text"])


def test_calls_overlap_and_the_earliest_timer_is_reported(host):
    assert host.turn(call(2, "nap", 5), call(3, "nap", 1)) == []
    assert (host.report["timer"]["call"], host.report["timer"]["after"]) == (3, 1_000_000)
    assert host.turn(after=999_000) == []
    assert [message["call"] for message in host.turn(after=1000)] == [3]
    assert (host.report["timer"]["call"], host.report["timer"]["after"]) == (2, 4_000_000)
    assert [message["value"] for message in host.turn(after=4_000_000)] == [5]
    assert host.report["timer"] is None


@pytest.mark.parametrize("years", [1, 30])
def test_a_timer_fires_when_it_is_due_in_a_server_that_is_years_old(host, years):
    assert host.turn(call(2, "nap", 5), after=years * 365 * 86_400 * 1_000_000) == []
    assert [message["value"] for message in host.turn(after=5_000_000)] == [5]


def test_the_clocks_are_those_of_the_turn(host):
    host.turn(after=2_500_000)
    assert host.value("clocks") == [2_000_000_002.5, 7.5]


def test_bytes_belong_to_their_call_and_their_socket(host):
    opens = host.turn(call(2, "talk", "one"), call(3, "talk", "two"))
    assert [(message["type"], message["call"]) for message in opens] == [("open", 2), ("open", 3)]
    first, second = (message["socket"] for message in opens)
    assert host.turn({"type": "opened", "socket": second}, {"type": "opened", "socket": first}) in (
        [
            {"type": "send", "call": number, "socket": socket, "data": text}
            for number, socket, text in order
        ]
        for order in (
            [(2, first, "one"), (3, second, "two")],
            [(3, second, "two"), (2, first, "one")],
        )
    )
    for reply, number, value in [
        ({"type": "data", "data": "ok"}, 3, "ok"),
        ({"type": "closed"}, 2, ""),
    ]:
        socket = second if number == 3 else first
        ending = {m["type"]: m for m in host.turn({**reply, "socket": socket})}
        assert (ending["result"]["call"], ending["result"]["value"]) == (number, value)
        assert ending["close"]["socket"] == socket


def test_a_refused_connection_is_an_error_in_the_file(host):
    [opening] = host.turn(call(2, "talk", "one"))
    ending = {m["type"]: m for m in host.turn({"type": "refused", "socket": opening["socket"]})}
    assert "REFUSED" in ending["error"]["text"].upper()


def test_output_is_a_warning_when_it_is_on_standard_error(host):
    *lines, _ = host.turn(call(2, "speak"))
    expected = [("a 1", False), ("b", True), ("c", True), ("d", False)]
    assert [(line["text"], line["warning"]) for line in lines] == expected
    assert {line["call"] for line in lines} == {2}


def test_output_has_its_level_its_line_and_its_whole_text(host):
    output, _ = host.turn(call(2, "complain", "x" * 10_000))
    assert (output["level"], output["text"]) == ("error", "x" * 10_000)
    assert "complain" in host.program.lines()[output["line"] - 1]


def test_a_file_that_is_read_and_a_variable_that_is_set_are_reported(host, write):
    path = str(write("value", "settings.conf"))
    *messages, _ = host.turn(call(2, "configure", path))
    assert messages == [
        {"type": "read", "path": path},
        {"type": "variable", "name": "NEW", "value": "value"},
    ]


def test_a_waiting_call_can_be_located(host):
    host.turn(call(2, "nap", 5))
    [located] = host.turn({"type": "locate", "call": 2})
    assert (located["type"], located["call"], located["deadlock"]) == ("located", 2, False)
    assert located["place"].startswith(host.program.path.name)


def test_a_followed_call_has_the_line_at_which_it_waits_and_none_once_it_ends(host):
    def line():
        [located] = host.turn({"type": "locate", "call": 2})
        return located["line"] and host.program.lines()[located["line"] - 1]

    assert host.turn({"type": "follow"}) == []
    host.turn(call(2, "nap", 5), call(3, "talk", "hello"))
    assert "nap" in line()
    [result] = host.turn(after=5_000_000)
    assert (result["call"], line()) == (2, None)


def test_a_name_fixes_the_identity_and_workers_share_a_host_name(start):
    def identity(*names):
        (host := start()).load(*names)
        return host.value("identity")

    a = identity("A")
    assert a == identity("A")
    assert all(ours != theirs for ours, theirs in zip(a, identity("B"), strict=True))
    pairs = zip(identity("A", "Parent"), identity("B", "Parent"), strict=True)
    assert [ours == theirs for ours, theirs in pairs] == [False, True, False]


def test_the_seed_changes_only_the_random_numbers(start):
    def identity(seed):
        (host := start()).load(seed=seed)
        return host.value("identity")

    assert identity("one") == identity("one")
    pairs = zip(identity("one"), identity("two"), strict=True)
    assert [ours == theirs for ours, theirs in pairs] == [True, True, False]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can pin a thread")
def test_a_server_sees_two_cores_while_it_is_kept_on_one(start):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        (host := start()).load("A")
    finally:
        os.sched_setaffinity(0, allowed)
    assert host.value("cores") == 2


APPS = {
    "wsgi.py": """
        import os
        def app(environ, start_response):
            seen = [environ[key] for key in ("REQUEST_METHOD", "PATH_INFO", "REMOTE_ADDR")]
            seen += [environ["wsgi.input"].read().decode(), os.environ["CACHE"]]
            start_response(environ["HTTP_X_STATUS"], [("X-Seen", " ".join(seen))])
            return []
    """,
    "asgi.py": """
        import os
        async def app(scope, receive, send):
            seen = [scope["method"], scope["path"], scope["client"][0]]
            seen += [(await receive())["body"].decode(), os.environ["CACHE"]]
            status = int(dict(scope["headers"])[b"x-status"])
            headers = [(b"X-Seen", " ".join(seen).encode())]
            await send({"type": "http.response.start", "status": status, "headers": headers})
            await send({"type": "http.response.body"})
    """,
    "node.mjs": """
        export default (request, response) => request.on("data", (body) => {
          const { method, url, socket, headers } = request;
          const seen = [method, url, socket.remoteAddress, body, process.env.CACHE].join(" ");
          response.writeHead(+headers["x-status"], { "X-Seen": seen }).end();
        });
    """,
}


@pytest.mark.parametrize("name", APPS)
def test_an_app_is_served_and_only_the_refusal_is_a_5xx_that_is_no_error(
    pool, write, tmp_path, node_examples, name
):
    program = Program.read(write(APPS[name], name))
    host = Host(pool.take(program), program)
    app = {"name": f"{program.path.stem}:app", "folder": str(tmp_path), "redis_env": "CACHE"}
    *_, loaded = host.load(app=app)
    assert {"request", "imports"} <= set(loaded["functions"])

    def ask(status):
        request = {"method": "PUT", "target": "/a", "headers": {"x-status": status}, "body": "b"}
        [answer] = host.turn(call(2, "request", request | client))
        return answer

    client = {"address": "192.0.2.1", "port": 5, "refused": 503}
    assert ask("200")["value"]["headers"]["x-seen"] == "PUT /a 192.0.2.1 b redis://here"
    assert ask("503")["value"]["status"] == 503
    assert ask("500")["text"] == f"{name}: the app answers 500"
    host.process.kill()


def test_what_the_lab_cannot_judge_ends_the_server(host):
    [ending] = host.turn(call(2, "leave"))
    assert (ending["type"], ending["slow"]) == ("quit", False)
    assert re.fullmatch(r"mine\.\w+, line \d+", ending["place"])


@pytest.mark.parametrize("kind", ["dance", "constructor"])
def test_a_host_rejects_an_unknown_message(host, kind):
    [ending] = host.turn({"type": kind})
    assert (ending["type"], ending["reason"]) == (
        "quit",
        f"the host does not know the message {kind}",
    )


@pytest.mark.parametrize("message", [{"type": "dance"}, {"type": "send", "call": 2}])
def test_the_lab_rejects_an_unknown_or_incomplete_message(lab, program, message):
    file = program("""
        from ratetraps.host.python.channel import channel
        def say(redis, message): channel.outbox.append(message)
    """)
    with pytest.raises(ProtocolError, match="does not know the message"):
        lab.server(file).start("say", message)


def test_the_page_specifies_every_message_and_field():
    rows = (ROOT / "docs/protocol.md").read_text(encoding="utf-8").splitlines()
    for kind in [*typing.get_args(protocol.ToServer), *typing.get_args(protocol.ToLab)]:
        for name in typing.get_args(kind.__annotations__["type"]):
            [row] = [row for row in rows if row.startswith(f"| `{name}` |")]
            assert re.findall(r"`(\w+)`", row.split("|")[2]) == list(kind.__annotations__)[1:]
