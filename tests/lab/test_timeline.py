import pytest

from ratetraps.lab.trace import Row
from ratetraps.report.timeline import clock_face, tidy, timeline

hypothesis = pytest.importorskip("hypothesis")
st = hypothesis.strategies


@pytest.mark.parametrize(
    ("seconds", "face"), [(0.00002, "0:00"), (59.9, "0:59.9"), (60.002, "1:00"), (3661, "1:01:01")]
)
def test_clock_face(seconds, face):
    assert clock_face(seconds) == face


@hypothesis.settings(derandomize=True, deadline=None, max_examples=50, database=None)
@hypothesis.given(
    st.lists(
        st.builds(
            Row,
            st.floats(0, 1e6),
            st.sampled_from([None, *"ABCD"]),
            st.sampled_from(["command", "inner", "note", "outcome"]),
            st.text(max_size=300),
        )
    )
)
def test_any_trace_is_plain_text_within_80_columns(rows):
    assert all(len(line) <= 80 and line.isprintable() for _, line in timeline(rows))


def test_retries_fold_to_one_line():
    rows = [Row(second, "A", "command", "connect -> refused") for second in range(11)]
    assert [line for _, line in timeline(rows)][1:] == [
        "  0:00    connect -> refused",
        "  0:10    (the same again, 10 more times)",
    ]


def test_a_long_trace_keeps_the_marked_row_and_cuts_no_script():
    rows = []
    for step in range(40):
        rows += [Row(step, "A", "command", f"EVAL {step}", call=step + 1)]
        rows += [Row(step, "A", "inner", f"GET {step} part {part}") for part in range(7)]
        rows += [Row(step, "A", "outcome", f"answer {step}", call=step + 1, marked=step == 20)]
    text = "\n".join(line for _, line in timeline(rows))
    assert "> 0:20    answer 20" in text
    assert "EVAL 20" in text
    assert "rows left out" in text
    assert text.count(" part ") == 7 * text.count("EVAL")


def test_requests_in_one_server_have_a_column_each_or_else_a_label():
    def lines(columns):
        return [line for _, line in timeline([Row(0, name, "command", "GET") for name in columns])]

    assert lines(["A", "A2", "B"])[0].split("  ")[-1].strip() == "server B"
    assert "A, request 2" in lines(["A", "A2", "B"])[0]
    assert lines(["A", "A2", "A3", "A10", "B"])[4] == "  0:00    A10  GET"


def test_a_scripts_calls_are_under_its_own_eval_in_a_transaction(lab, program):
    server = lab.server(
        program("""
            def run(redis):
                pipe, script = redis.pipeline(), "return redis.call('INCR', KEYS[1])"
                pipe.eval(script, 1, "a").set("b", 1).eval(script, 1, "c").execute()
        """)
    )
    server.start("run")
    server.finish()
    assert [line[10:] for _, line in timeline(lab.trace.rows)][1:] == [
        "MULTI ... EXEC",
        "  EVAL ... 1 a -> 1",
        "    INCR a -> 1",
        "  SET b 1 -> OK",
        "  EVAL ... 1 c -> 1",
        "    INCR c -> 1",
    ]


@pytest.mark.parametrize("client", ["redis", "redis.pipeline()"])
def test_what_a_file_prints_or_its_script_logs_is_one_exact_row(lab, program, client):
    source = f"""
        def allow(redis):
            print("a", 0.1 + 0.2)
            client = {client}
            client.eval("redis.log(redis.LOG_NOTICE, 'b', 0.1 + 0.2, 0.1, false, {{1, 'c'}})", 0)
            if client is not redis:
                client.execute()
    """
    server = lab.server(program(source))
    call = server.start("allow")
    server.finish()
    lines = [line.removeprefix("  0:00").strip() for _, line in timeline(lab.trace.rows)]
    assert lines[1] == "says: a 0.30000000000000004"
    assert lines[-1] == "logs: b 0.30000000000000004 0.1 false 1 c"
    assert call.steps[-1].scripted == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at 2106000059.000012", "at <0:59>"),
        ("at 2106000059 2106000059.5", "at <0:59> <0:59.5>"),
        ("ZADD log 2106000059002 x", "ZADD log <0:59>ms x"),
        ("at 2105999999.96 2106000059.9 2106000010.05", "at <-0:00.04> <0:59.9> <0:10.05>"),
        ("since 2105999940000", "since <-1:00>ms"),
        ("tokens 0.16666666666666666 1e-7 0.25", "tokens ~0.166 ~0 0.25"),
        ("TIME -> 2106000059 12", "TIME -> 2106000059 12"),
        ("id 9876543210 key:2106000059", "id 9876543210 key:2106000059"),
    ],
)
def test_times_and_long_fractions_are_abbreviated_as_either_language_writes_them(text, shown):
    assert tidy(text) == shown


def test_a_long_loop_in_a_script_is_cut_to_its_start_and_its_end():
    loop = [Row(0, "A", "inner", f"LPOP log -> {number}") for number in range(200)]
    lines = [line.strip() for _, line in timeline([Row(0, "A", "command", "EVAL"), *loop])]
    assert lines[-3:] == [
        "(194 more commands, of which 194 are LPOP)",
        *(r.text for r in loop[-2:]),
    ]


def test_a_command_between_two_loops_is_not_cut():
    loop = [Row(0, "A", "inner", f"LPOP log -> {number}") for number in range(20)]
    rows = [Row(0, "A", "command", "EVAL"), *loop, Row(0, "A", "inner", "PTTL log -> 0"), *loop]
    assert "PTTL log -> 0" in [line.strip() for _, line in timeline(rows)]


def test_a_long_time_widens_its_column_in_every_row():
    rows = [Row(0, "A", "command", "GET"), Row(33.5 * 3600, "A", "command", "SET")]
    assert [line for _, line in timeline(rows)] == [
        "  time     server A",
        "  0:00     GET",
        "  33:30:00 SET",
    ]
