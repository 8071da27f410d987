"""Turns a file and some promises into verdicts, which it gives in order as they come."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from ratetraps.lab import CannotJudge, Lab, Runaway, Unanswered
from ratetraps.promises.check import SCENES_ONLY, Check
from ratetraps.promises.depth import Depth
from ratetraps.promises.promise import Promise
from ratetraps.promises.subject import Source
from ratetraps.promises.verdict import Verdict, exit_status
from ratetraps.promises.workers import ParallelLab, run_checks


def judge(
    lab: Lab,
    read: Callable[[], Source],
    promises: Mapping[str, Promise],
    replay: str | None = None,
    *,
    scenes_first: bool = False,
    depth: Callable[[str], Depth] = lambda _: Depth.FULL,
) -> Iterator[Verdict]:
    """Check each promise, or only the one promise or scene that `replay` names.

    With `scenes_first`, there is no search until all the scenes pass. A learner then hears of a
    plain fault at once. `depth` says, for a promise's name, how much of its search runs.
    """
    scene = ""
    if replay:
        name, _, scene = replay.partition(":")
        if name not in promises:
            raise CannotJudge(f"a replay string starts with one of: {', '.join(promises)}")
        promises = {name: promises[name]}
    try:
        (source := read()).load(lab)
        checks = {
            name: Check(source, name, promise, depth=depth(name))
            for name, promise in promises.items()
        }
        if scene:
            yield from [check.replay(lab, scene) for check in checks.values()]
            return
        first = [check for check in checks.values() if scenes_first or check.name == "basics"]
        early = {check.name: _scenes(lab, check) for check in first[:-1]}
        # Workers get ready while the last scenes run. A container costs too much to start in vain.
        if (
            isinstance(lab, ParallelLab)
            and lab.backend.name != "docker"
            and not exit_status(early.values())
        ):
            lab.start_workers(len(promises) - 1)
        early |= {check.name: _scenes(lab, check) for check in first[-1:]}
    except CannotJudge as error:
        yield from (Verdict(name, "unknown", str(error)) for name in promises)
        return

    failed = {name: verdict for name, verdict in early.items() if verdict.verdict != "kept"}
    if scenes_first and any(verdict.verdict == "broken" for verdict in failed.values()):
        yield from early.values()
        return
    for name, verdict in early.items():
        tried = verdict.detail.removesuffix(SCENES_ONLY)
        checks[name] = replace(checks[name], scenes=False, tried=tried)
    # The deepest search starts first, so that the other cores have the rest to share.
    pending = [check for name, check in checks.items() if name not in failed]
    verdicts, done = run_checks(lab, sorted(pending, key=lambda c: -c.depth)), failed
    for name in checks:
        while name not in done:
            verdict = next(verdicts)
            done[verdict.name] = verdict
        yield done[name]


def _scenes(lab: Lab, check: Check) -> Verdict:
    try:
        return replace(check, depth=Depth.SCENES).run_or_raise(lab)
    except CannotJudge as error:
        if isinstance(error, Runaway | Unanswered) and check.name == "basics":
            raise  # every promise does what basics does, and each would take as long to stop
        return Verdict(check.name, "unknown", str(error))
