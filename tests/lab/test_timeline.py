import pytest

from ratetraps.lab.trace import Row
from ratetraps.report.timeline import clock_face, timeline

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
        "  0:10    ... the same, 10 more times",
    ]
