"""From a broken promise to its cause: the trap that teaches it, or an earlier finding."""

import re
from collections.abc import Iterable

from ratetraps.course.traps import Trap, all_traps, find_trap
from ratetraps.promises import Verdict
from ratetraps.promises.algorithm import BUCKET, CLOCK_WINDOW, COUNTER, LOG, OWN_WINDOW

_REDIS_FAILS = {"outage", "stall", "lost-reply", "alert"}
# Where several traps teach a promise, the algorithm decides between them.
_BY_ALGORITHM = {
    ("edge", CLOCK_WINDOW): "window_edge",
    ("edge", OWN_WINDOW): "window_edge",
    ("edge", COUNTER): "forgotten_window",
    ("share", BUCKET): "lost_refill",
    ("share", LOG): "counted_rejections",
    ("share", COUNTER): "counted_rejections",
}


def same_exception(verdict: Verdict, earlier: Iterable[Verdict]) -> str | None:
    """The name of an earlier promise that the same uncaught exception broke."""
    for other in earlier:
        if not (verdict.error and other.error) or other.waived:
            continue
        # Each fault of Redis raises an error of its own, but one `except` would catch them all.
        same_place = verdict.error.partition(": ")[0] == other.error.partition(": ")[0]
        if same_place and {verdict.name, other.name} <= _REDIS_FAILS:
            return other.name
        # With no line, as in a bare 500, equal texts need not have one cause.
        if verdict.error == other.error and (other.name == "basics" or ", line " in other.error):
            return other.name
    return None


def matching_traps(verdict: Verdict, algorithm: str | None) -> list[Trap]:
    """The traps that match how a promise was broken, or else all that teach it."""
    if verdict.verdict == "broken":
        if re.search("NOSCRIPT|NoScript", verdict.error or ""):
            return [find_trap("lost_script")]
        if verdict.error:
            return [find_trap("fail_closed")] if verdict.name in _REDIS_FAILS else _teach(verdict)
        if verdict.name == "outage" and re.search("request waits|no answer", verdict.detail):
            return [find_trap("slow_redis")]
        if verdict.name == "race":
            too_few = re.search("must be|crowd waits|no answer|gets none", verdict.detail)
            return [find_trap("hot_key" if too_few else "double_spend")]
        if verdict.name == "stall":
            in_a_crowd = any("requests in one microsecond" in row.text for row in verdict.trace)
            return [find_trap("blocked_loop" if in_a_crowd else "slow_redis")]
        if verdict.name == "basics" and not any("ZADD" in row.text for row in verdict.trace):
            return []  # its one trap is about the members of a sorted set
        if name := _BY_ALGORITHM.get((verdict.name, algorithm or "")):
            return [find_trap(name)]
    return _teach(verdict)


def _teach(verdict: Verdict) -> list[Trap]:
    if verdict.error and verdict.name != "restart":
        return []  # an exception while Redis is well is a plain bug
    return [trap for trap in all_traps() if trap.promise == verdict.name]
