"""The data for a chart of admitted and refused requests, against what a promise allowed."""

import math
from bisect import bisect_left
from itertools import groupby

from ratetraps.lab.trace import Answer, clock_face
from ratetraps.report.parts import Data
from ratetraps.search.finding import Allowance

_SLOTS = 60  # along the time axis. The requests in one slot are drawn as one mark
_END_OF_BURST = 0.01  # seconds. The refusals that end the last burst are drawn too
_MIN_REQUESTS = 4  # to be worth a chart, if they all come at once


def chart_data(allowance: Allowance, all_answers: list[Answer], shown: list[int]) -> Data | None:
    """Each point has `x` from 0 to 1, and `count`: the admissions in the judged span so far.
    `shown` has the numbers of the timeline's rows, and a point's `step` is an index into it."""
    answers = [
        answer
        for answer in all_answers
        if answer.who == allowance.who
        and answer.time <= allowance.until + (0 if answer.admitted else _END_OF_BURST)
    ]
    if not answers:
        return None
    start, end = answers[0].time, answers[-1].time
    judged = [answer for answer in answers if answer.time >= allowance.since]
    if len(answers) < 2 or (len(judged) < _MIN_REQUESTS and end - start < 0.01):
        return None

    def x(time: float) -> float:
        return round(max(0, time - start) / (end - start or 1) * _SLOTS) / _SLOTS

    # The promise counted the last so many admissions.
    count = allowance.admitted - sum(answer.admitted for answer in answers)
    points = []
    for (position, step), same in groupby(
        answers, lambda a: (x(a.time), min(bisect_left(shown, a.row), len(shown) - 1))
    ):
        slot = list(same)
        admitted = sum(answer.admitted for answer in slot)
        count += admitted
        points.append(
            {
                "x": round(position, 3),
                "admitted": admitted,
                "refused": len(slot) - admitted,
                "count": max(0, count),
                "step": step,
            }
        )
    took = f"{(end - start) * 1000:.2g} ms later"
    return {
        "points": points,
        "since": round(x(allowance.since), 3),
        "title": f"Admitted since {clock_face(allowance.since)}",
        "start": clock_face(start),
        "end": clock_face(end) if clock_face(end) != clock_face(start) else took,
        "least": _least(allowance),
        "most": _most(allowance),
    }


def allowed_words(allowance: Allowance) -> str:
    least, most = _least(allowance), _most(allowance)
    if _is_about_one_request(allowance):
        return "this request must be admitted"
    if most is None:
        return f"at least {least} admitted"
    if least == most:
        return f"exactly {most} admitted"
    return f"{least} to {most} admitted" if least else f"at most {most} admitted"


def happened_words(allowance: Allowance) -> str:
    since, until = clock_face(allowance.since), clock_face(allowance.until)
    if _is_about_one_request(allowance):
        return f"it was refused at {until}"
    span = f"at {since}" if since == until else f"from {since} to {until}"
    return f"{allowance.admitted} admitted {span}"


def _is_about_one_request(allowance: Allowance) -> bool:
    return allowance.since == allowance.until and (allowance.admitted, allowance.least) == (0, 1)


def _least(allowance: Allowance) -> int:
    return max(0, math.ceil(round(allowance.least, 6)))


def _most(allowance: Allowance) -> int | None:
    return None if allowance.most is None else math.floor(round(allowance.most, 6))
