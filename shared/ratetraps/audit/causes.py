"""From a broken promise to its cause: the trap that teaches it, or an earlier finding."""

from collections.abc import Iterable

from ratetraps.audit.algorithm import BUCKET, CLOCK_WINDOW, COUNTER, LOG, OWN_WINDOW
from ratetraps.course.causes import REDIS_FAILS, lessons_for
from ratetraps.course.traps import Trap, find_trap
from ratetraps.protocol import error_place
from ratetraps.search.verdict import Verdict

# Where several traps teach a promise, the algorithm may decide between them.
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
        if not (verdict.error and other.error) or other.is_excused:
            continue
        # Each fault of Redis raises an error of its own, but one `except` would catch them all.
        same_place = error_place(verdict.error) == error_place(other.error)
        if same_place and {verdict.name, other.name} <= REDIS_FAILS:
            return other.name
        # With no line, as in a bare 500, equal texts need not have one cause.
        if verdict.error == other.error and (
            other.name == "basics" or error_place(other.error).line
        ):
            return other.name
    return None


def matching_traps(verdict: Verdict, algorithm: str | None) -> list[Trap]:
    traps, name = lessons_for(verdict), _BY_ALGORITHM.get((verdict.name, algorithm or ""))
    return [find_trap(name)] if name and traps[1:] and verdict.finding else traps
