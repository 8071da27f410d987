"""Node limiters, with the real ioredis from npm."""

import os
import re
import shutil
import socket
import subprocess

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.course.traps import find_trap
from ratetraps.lab import Backend, Lab, Program
from ratetraps.lab.clock import START
from ratetraps.promises.registry import PROMISES

HEAD = "export async function allow(redis, user, limit, period) {\n"


@pytest.fixture
def module(write, node_examples, tmp_path):
    (tmp_path / "node_modules").symlink_to(node_examples / "node_modules")
    return lambda source, name="mine.mjs": write(source, name)


def verdict(lab, path, promise="basics"):
    [verdict] = Audit(path).run(lab, replay=promise)
    return verdict


@pytest.mark.slow
def test_the_bucket_keeps_every_promise(lab, node_examples):
    verdicts = list(Audit(node_examples / "node/bucket.ts").run(lab))
    assert [v.verdict for v in verdicts] == ["kept"] * len(PROMISES)


@pytest.mark.slow
def test_the_counter_has_the_same_verdicts_on_fakeredis(lab, node_examples):
    audit = Audit(node_examples / "node/counter.ts")
    with Lab(Backend("fake", "")) as fake:
        here, there = ({v.name: v.verdict for v in audit.run(each)} for each in (lab, fake))
    assert here == there
    assert [here[name] for name in ("basics", "edge", "crash")] == ["kept", "broken", "broken"]


@pytest.mark.parametrize(
    ("name", "neighbour", "header"),
    [
        ("mine.mjs", "export const counts = {};", "import { counts } from './state.mjs'; export"),
        (
            "mine.js",
            "exports.counts = {};",
            "const { counts } = require('./state.js'); exports.allow =",
        ),
        (
            "mine.ts",
            "export const counts: any = {};",
            "import { counts } from './state.ts'; export",
        ),
    ],
    ids=["esm", "commonjs", "typescript"],
)
@pytest.mark.slow
def test_each_scene_starts_afresh_and_each_server_is_alone(lab, module, name, neighbour, header):
    module(neighbour, name.replace("mine", "é dir/state"))
    path = module(
        f"""\ufeff{header} function allow(redis, user, limit, period) {{\r
            const key = user + Math.floor(new Date().getTime() / 1000 / period);\r
            return (counts[key] = (counts[key] ?? 0) + 1) <= limit;\r
        }}""",
        f"é dir/{name}",
    )
    assert verdict(lab, path).verdict == "kept"
    assert verdict(lab, path, "shared").verdict == "broken"


def test_a_sleep_does_not_hide_a_race(lab, module):
    path = module("""
        import { setTimeout as sleep } from "node:timers/promises";
        export async function allow(redis, user, limit, period) {
          await sleep(Math.random() * 1000);
          const count = Number(await redis.get(user));
          return count < limit && redis.set(user, count + 1, "EX", period);
        }
    """)
    first, again = verdict(lab, path, "race"), verdict(lab, path, "race")
    assert "ana had only 1 token left" in first.detail
    assert first == again


def test_a_rejection_that_nobody_handles_is_a_crash(lab, module):
    path = module(HEAD + "redis.incr(user); await redis.ping().catch(() => {}); return true }")
    assert "mine.mjs, line 2: ReplyError: OOM" in verdict(lab, path, "outage:4").detail


@pytest.mark.parametrize(
    ("body", "kind", "reason"),
    [
        ("null.field }", "broken", "mine.mjs, line 2: TypeError"),
        ("return ( }", "unknown", "SyntaxError"),
        ("process.exit(0) }", "unknown", "line 2: calls process.exit"),
        ("for (;;); }", "unknown", "an endless loop"),
        ("await new Promise(() => {}) }", "unknown", "waits for ever"),
        ("for (;;) await redis.incr(user) }", "unknown", "more than 1000 commands"),
    ],
)
@pytest.mark.slow
def test_a_bad_file_gets_a_reason(lab, module, body, kind, reason):
    found = verdict(lab, module(HEAD + body))
    assert found.verdict == kind
    assert reason in found.detail


@pytest.mark.parametrize(
    "attempt",
    [
        "await redis.duplicate({ port: PORT }).incr(user)",
        "new (await import('node:net')).Socket().connect(PORT, '127.0.0.1')",
        "(await import('node:net')).connect(PORT, '127.0.0.1')",
        "(await import('node:http')).get('http://127.0.0.1:PORT')",
    ],
)
def test_a_connection_of_its_own_never_happens(lab, module, attempt):
    with socket.create_server(("127.0.0.1", 0)) as other:
        other.setblocking(False)
        found = verdict(
            lab, module(HEAD + attempt.replace("PORT", str(other.getsockname()[1])) + "}")
        )
        with pytest.raises(BlockingIOError):
            other.accept()
    assert "opens a connection of its own" in found.detail


def test_what_is_missing_is_named_with_its_command(lab, write, node_examples, monkeypatch):
    path = write(HEAD + "return true }", "mine.mjs")
    monkeypatch.chdir(path.parent)
    monkeypatch.delenv("NODE_PATH", raising=False)
    assert "`npm install ioredis`" in verdict(lab, path).detail

    path = path.rename(path.with_suffix(".ts"))
    (path.parent / "node_modules").mkdir()
    (path.parent / "node_modules/ioredis").symlink_to(node_examples / "node_modules/ioredis")
    strips_types = subprocess.run(["node", "-e", "process.exit(+!!process.features.typescript)"])
    assert ("`npm install tsx`" in verdict(lab, path).detail) == (strips_types.returncode == 0)

    monkeypatch.setenv("PATH", "")
    assert "`brew install node`" in verdict(lab, write("", "other.js")).detail


@pytest.mark.slow
def test_a_pair_reaches_the_lab(lab, module):
    kata = find_trap("early_retry")
    script = re.search(r'(?s)"""\n(local.*?)"""', kata.fixed.read_text())[1]
    path = module(
        "export async function check(redis, user, limit, period) {\n"
        f"  const [admitted, wait] = await redis.eval(`{script}`, 1, user, limit, period);\n"
        "  return [admitted === 1, Math.ceil(wait)];\n}"
    )
    assert [(v.verdict, v.detail) for v in kata.grade(lab, path) if v.verdict != "kept"] == []


def test_two_promises_in_one_process_can_race(lab, module):
    path = module("""
        let key;
        export async function allow(redis, user, limit, period) {
          key = user;
          await redis.exists("maintenance");
          return (await redis.incr(key)) <= limit;
        }
    """)
    assert verdict(lab, path, "race").finding.rule == "no_more_than_a_quota"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("(await import('node:http')).createServer().listen(0) }", "listens on a port"),
        ("return { allowed: false } }", "is ambiguous"),
    ],
)
def test_what_the_lab_cannot_do_is_unknown(lab, module, body, reason):
    found = verdict(lab, module(HEAD + body))
    assert (found.verdict, reason in found.detail) == ("unknown", True)


def test_a_parameter_with_a_default_counts(lab, module):
    path = module("export function allow(redis, user, limit = 10, period = 60) {}")
    assert lab.inspect(Program.read(path))["allow"] == 4


@pytest.mark.slow
def test_an_answer_may_leave_out_a_last_parameter_that_it_does_not_use(lab, module):
    trap = find_trap("23", "ts")
    whole = "finish(redis: Redis, request: string, critical: boolean)"
    source = trap.fixed.read_text().replace(whole, "finish(redis: Redis, request: string)")
    assert source != trap.fixed.read_text()
    assert {v.verdict for v in trap.grade(lab, module(source, "mine.ts"))} == {"kept"}


def test_an_answer_that_leaves_out_the_period_is_still_tried_at_other_periods(lab, module):
    source = """export async function allow(redis, user, limit) {
        await redis.set(user, 0, "EX", 60, "NX");
        return (await redis.incr(user)) <= limit;
    }"""
    assert "broken" in [v.verdict for v in find_trap("5").grade(lab, module(source))]


def test_every_clock_is_the_labs(lab, module, write, monkeypatch):
    if subprocess.run(["node", "-e", "Temporal"], capture_output=True).returncode:
        node = write(f'#!/bin/sh\nexec {shutil.which("node")} --harmony-temporal "$@"', "bin/node")
        node.chmod(0o755)
        monkeypatch.setenv("PATH", str(node.parent), prepend=os.pathsep)
    path = module("""
        export const clocks = () => [
          Date.now(),
          Date.parse(Date()),
          Temporal.Now.instant().epochMilliseconds,
          Temporal.Now.zonedDateTimeISO("Asia/Tokyo").epochMilliseconds,
          Date.parse(`${Temporal.Now.plainDateTimeISO("UTC")}Z`),
        ];
    """)
    server = lab.server(Program.read(path))
    lab.wait(3600)
    call = server.start("clocks")
    assert call.value == [START // 1000 + 3_600_000] * 5


def test_a_killed_server_s_process_serves_again_and_its_request_never_resumes(lab, module):
    program = Program.read(module(HEAD + "await redis.incr('a'); await redis.incr('b') }"))
    killed = lab.server(program)
    killed.start("allow")
    killed.advance()
    killed.kill()
    lab.wait(60)
    assert [key.name for key in lab.stored()] == [b"a"]

    lab.reset()
    assert lab.server(program).process is killed.process
    lab.wait(60)
    assert lab.stored() == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("const count: number = ; }", "mine.ts, line 3: SyntaxError"),
        ("new Redis() }", "line 3: ReferenceError: Redis is not defined. Hint: import it without"),
    ],
)
def test_a_mistake_in_typescript_is_named_with_its_line(lab, module, body, reason):
    path = module('import type { Redis } from "ioredis";\n' + HEAD + body, "mine.ts")
    assert reason in verdict(lab, path).detail
