"""From a broken promise to its cause: the trap that teaches it, or an earlier finding."""

from collections.abc import Iterable

from ratetraps.audit.algorithm import BUCKET, CLOCK_WINDOW, COUNTER, LOG, OWN_WINDOW
from ratetraps.course.traps import Trap, all_traps, find_trap
from ratetraps.protocol import error_place
from ratetraps.search.verdict import Verdict

_REDIS_FAILS = {"outage", "stall", "lost-reply", "alert"}
_COMMAND_ROWS = ("command", "inner", "nested")
# Where several traps teach a promise, the broken rule or the algorithm decides between them.
_BY_RULE = {
    ("outage", "answers_in_time"): "slow_redis",
    ("outage", "every_request_is_answered"): "slow_redis",
    ("race", "a_whole_quota"): "hot_key",
    ("race", "refusals_follow_admissions"): "hot_key",
    ("race", "waits_are_short"): "hot_key",
    ("race", "every_request_is_answered"): "hot_key",
}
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
        same_place = error_place(verdict.error) == error_place(other.error)
        if same_place and {verdict.name, other.name} <= _REDIS_FAILS:
            return other.name
        # With no line, as in a bare 500, equal texts need not have one cause.
        if verdict.error == other.error and (
            other.name == "basics" or error_place(other.error).line
        ):
            return other.name
    return None


def matching_traps(verdict: Verdict, algorithm: str | None) -> list[Trap]:
    """The traps that match how a promise was broken, or else all that teach it."""
    if not (found := verdict.finding):
        return _teach(verdict)
    steps = found.request.steps if found.request else []
    commands = {row.text.partition(" ")[0] for row in verdict.trace if row.kind in _COMMAND_ROWS}
    if verdict.error and any(str(step.reply).startswith("NOSCRIPT") for step in steps[-1:]):
        return [find_trap("lost_script")]
    if verdict.error:
        return [find_trap("fail_closed")] if verdict.name in _REDIS_FAILS else _teach(verdict)
    if verdict.name == "stall":
        in_crowd = found.request and found.request.in_crowd
        return [find_trap("blocked_loop" if in_crowd else "slow_redis")]
    if verdict.name == "basics" and "ZADD" not in commands:
        return []  # its one trap is about the members of a sorted set
    name = _BY_RULE.get((verdict.name, found.rule)) or _BY_ALGORITHM.get(
        (verdict.name, algorithm or "")
    )
    return (
        [find_trap(name or "double_spend")] if name or verdict.name == "race" else _teach(verdict)
    )


def _teach(verdict: Verdict) -> list[Trap]:
    if verdict.error and verdict.name != "restart":
        return []  # an exception while Redis is well is a plain bug
    return [trap for trap in all_traps() if trap.promise == verdict.name]
