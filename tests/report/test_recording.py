"""What the viewer is given to show: lines, keys and counts, all from the lab."""

import codecs

import pytest

from pages import code_at, first_row, viewers
from ratetraps.course.recordings import bug_fragment, fix_fragment
from ratetraps.course.traps import find_trap
from ratetraps.lab import Program
from ratetraps.lab.details import MAX_KEYS, DetailedTrace
from ratetraps.promises.registry import PROMISES
from ratetraps.report.abbreviate import abbreviate
from ratetraps.report.fragment import timeline_fragment
from ratetraps.report.recording import record
from ratetraps.report.redact import Redactor
from ratetraps.search.check import Check
from ratetraps.subject.file import Source


@pytest.fixture
def lines_of(lab):
    """Each row of one call of `allow`, as its first word and the code on its line."""

    def lines_of(path):
        program = Program.read(path, "allow")
        with lab.in_detail():
            lab.begin()
        server = lab.server(program)
        server.start("allow")
        server.finish()
        lines = [(row.text.split()[0], lab.trace.lines[row.number]) for row in lab.trace.rows]
        return [(word, line and program.lines()[line - 1].strip()) for word, line in lines]

    return lines_of


def recorded(lab, path, promise, label):
    check = Check(Source.read(path, "allow(redis, user)"), promise, PROMISES[promise])
    return record(lab, check, check.replay(lab, label))


def test_a_race_has_each_commands_line_and_the_keys_after_it(lab):
    [viewer] = viewers(bug_fragment(lab, find_trap("double_spend")))
    read, write = first_row(viewer, "HMGET"), first_row(viewer, "MULTI")
    assert "redis.hmget(" in code_at(viewer, read)
    assert code_at(viewer, write) == "pipe.execute()"
    assert [viewer["snapshots"][row["snapshot"]]["keys"] for row in (read, write)] == [
        [{"name": "bucket:ana", "value": value, "ttl": "TTL 3600 s", "change": change}]
        for value, change in [
            ("tokens = ~1, at = <0:00>", ""),
            ("tokens = ~0, at = <0:00>", "changed"),
        ]
    ]
    assert (viewer["allowed"], viewer["happened"]) == ("exactly 1 admitted", "2 admitted at 0:00")


def test_a_crash_has_the_line_that_never_ran(lab):
    [viewer] = viewers(bug_fragment(lab, find_trap("incr_expire_gap")))
    death = first_row(viewer, "server A dies")
    assert code_at(viewer, death) == "redis.expire(key, period)"
    ttls = {key["name"]: key["ttl"] for key in viewer["snapshots"][death["snapshot"]]["keys"]}
    assert ttls["count:ana"] == "no TTL"


def test_the_fix_gets_the_pause_that_broke_the_bug_and_the_chart_has_folded_requests(lab):
    trap = find_trap("early_expiry")
    bug, fix = (viewers(fragment(lab, trap))[0] for fragment in (bug_fragment, fix_fragment))
    span = "admitted from 0:00 to 0:06"
    assert (bug["happened"], fix["happened"]) == (f"20 {span}", f"11 {span}")
    assert (bug["chart"]["most"], fix["chart"]["most"]) == (12, 12)
    points = [(p["x"], p["admitted"], p["refused"], p["count"]) for p in bug["chart"]["points"]]
    before = [(0, 1, 0, 1), (0, 9, 1, 10)]
    assert points == [*before, (1, 1, 0, 11), (1, 1, 0, 12), (1, 1, 0, 13), (1, 7, 1, 20)]


def test_a_rules_allowance_is_charted_and_keys_are_read_only_at_the_rows_shown(lab):
    recording = recorded(lab, find_trap("window_edge").buggy, "edge", "2")
    assert set(recording.snapshots) == {row.number for row in abbreviate(recording.verdict.trace)}
    assert len(recording.snapshots) < recording.verdict.trace[-1].number
    [viewer] = viewers(timeline_fragment(recording, Redactor()))
    assert f"at most {viewer['chart']['most']} may" in viewer["detail"]
    assert viewer["chart"]["points"][-1]["count"] == 20, "the whole harm is shown"


def test_an_ordinary_run_takes_no_details(lab):
    with lab.in_detail():
        lab.begin(recording=False)
        assert not isinstance(lab.trace, DetailedTrace)
    lab.begin()
    assert not isinstance(lab.trace, DetailedTrace)


def test_of_many_keys_those_in_use_are_shown(lab, program):
    with lab.in_detail():
        lab.begin()
    lab.add_unrelated_keys()
    server = lab.server(program("def allow(redis): redis.rpush('zoe', *range(100))"))
    server.start("allow")
    server.finish()
    keys, total = lab.trace.snapshots[lab.trace.rows[-1].number]
    assert (len(keys), total, keys[-1].key.name) == (MAX_KEYS, 201, b"zoe")
    assert len(keys[-1].key.content) + keys[-1].more == 100


def test_a_scripts_command_has_its_own_line_unless_two_lines_could_be_it(write, lines_of):
    path = write('''
        OTHER = "return redis.call('GET', 'b')"
        SCRIPT = """
        redis.call('GET', 'a')
        if false then redis.call('INCR', 'a') end
        redis.call('INCR', 'b')
        """
        async def allow(redis):
            await redis.eval(SCRIPT, 0)
    ''')
    calling = "await redis.eval(SCRIPT, 0)"
    assert lines_of(path) == [
        ("EVAL", calling),
        ("GET", "redis.call('GET', 'a')"),
        ("INCR", calling),
    ]


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    ],
    ids=["BOM and CRLF", "declared encoding"],
)
def test_lines_are_right_however_the_file_is_saved(tmp_path, lines_of, encode):
    path = tmp_path / "mine.py"
    path.write_bytes(encode("def allow(redis):\n    # \f\x85\n    redis.get('é')\n"))
    assert lines_of(path) == [("GET", "redis.get('é')")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "connect",
    ["", 'import { createClient } from "redis"; export const connect = (url: string) => '
     "createClient({ url }).connect();"],
    ids=["ioredis", "node-redis"],
)  # fmt: skip
def test_typescript_has_the_lines_as_written(tmp_path, node_examples, write, lines_of, connect):
    (tmp_path / "node_modules").symlink_to(node_examples / "node_modules")
    source = f"""
        {connect}
        interface Gone {{
          once: "compiled";
        }}

        export async function allow(redis: any): Promise<void> {{
          await redis.get("a");
          await new Promise((wake) => setTimeout(wake, 500));
          return redis.incr("a");
        }}
    """
    assert lines_of(write(source, "my limiter.ts")) == [
        ("GET", 'await redis.get("a");'),
        ("waits", "await new Promise((wake) => setTimeout(wake, 500));"),
        ("INCR", 'return redis.incr("a");'),
    ]
