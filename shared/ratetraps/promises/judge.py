"""Turns a run of each promise into a verdict: kept, broken or unknown."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ratetraps.lab import CannotJudge, Lab, Runaway, Unanswered
from ratetraps.lab.trace import Row
from ratetraps.promises.broken import Broken
from ratetraps.promises.subject import Subject

# Raises Broken, or returns what it tried. Its docstring says what it promises.
Promise = Callable[[Lab, Subject], str]


@dataclass(frozen=True)
class Verdict:
    name: str
    verdict: Literal["kept", "broken", "unknown"]
    detail: str
    trace: list[Row] = field(default_factory=list)
    replay: str | None = None
    waived: bool = False


def judge(
    lab: Lab,
    subject: Callable[[], Subject],
    promises: Mapping[str, Promise],
    replay: str | None = None,
) -> Iterator[Verdict]:
    """Load the subject and check each promise, or only the one scene that `replay` names."""
    scene = ""
    if replay:
        name, _, scene = replay.partition(":")
        if name not in promises:
            raise CannotJudge(f"a replay string starts with one of: {', '.join(promises)}")
        promises = {name: promises[name]}
    waiting = list(promises)
    try:
        impl = subject()
        for name, promise in promises.items():
            verdict = _check(lab, impl, name, promise, scene)
            waiting.remove(name)
            yield replace(verdict, trace=verdict.trace or lab.trace.rows) if replay else verdict
    except CannotJudge as error:
        yield from (Verdict(name, "unknown", str(error)) for name in waiting)


def _check(lab: Lab, impl: Subject, name: str, promise: Promise, scene: str) -> Verdict:
    try:
        lab.begin(scene)
        tried = promise(lab, impl)
        return Verdict(name, "kept", "in the one scene replayed" if scene else tried)
    except Broken as error:
        rows = lab.trace.rows_of_failure(error.call_id)
        return Verdict(name, "broken", str(error), rows, f"{name}:{lab.replay}")
    except CannotJudge as error:
        if isinstance(error, Runaway | Unanswered) and name == "basics":
            raise  # every promise does what basics does, and each would take as long to stop
        return Verdict(name, "unknown", str(error))


def exit_status(verdicts: Iterable[Verdict]) -> int:
    """1 if a promise is broken, else 2 if one could not be judged, else 0. Waived ones aside."""
    found = {verdict.verdict for verdict in verdicts if not verdict.waived}
    return 1 if "broken" in found else 2 if "unknown" in found else 0
