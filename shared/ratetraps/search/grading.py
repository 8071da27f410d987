"""Turns a file and some promises into verdicts, which it gives in order as they come."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from ratetraps.lab import CannotJudge, Lab, Runaway, Unanswered
from ratetraps.search.check import DEFAULT_SEARCH, Check, SearchOptions
from ratetraps.search.promise import Promise
from ratetraps.search.verdict import Verdict, exit_status
from ratetraps.search.workers import ParallelLab, run_checks
from ratetraps.subject.file import Source


def grade(
    lab: Lab,
    read: Callable[[], Source],
    promises: Mapping[str, Promise],
    replay: str | None = None,
    options: SearchOptions = DEFAULT_SEARCH,
    *,
    quick_first: bool = False,
) -> Iterator[Verdict]:
    """Check each promise, or only the one promise or scenario that `replay` names.

    With `quick_first`, the quick examples of all the promises must pass before anything else
    runs. A learner then hears of a simple bug at once.
    """
    name, _, scenario = (replay or "").partition(":")
    if replay and name not in promises:
        raise CannotJudge(f"a replay string starts with one of: {', '.join(promises)}")
    names = [name] if replay else list(promises)
    # Workers get ready meanwhile. A container costs too much to start in vain.
    if isinstance(lab, ParallelLab) and lab.backend.name != "docker":
        lab.start_workers(len(names) - 1)
    try:
        (source := read()).load(lab)
        checks = [Check(source, name, promises[name], options) for name in names]
        if replay:
            yield checks[0].replay(lab, scenario) if scenario else checks[0].run_or_raise(lab)
            return
        quick = [_first_look(lab, checks[0])]
    except CannotJudge as error:
        yield from (Verdict(name, "unknown", str(error)) for name in names)
        return

    if quick_first:
        quick += [replace(check, quick=True).run(lab) for check in checks[1:]]
        if exit_status(quick) == 1:
            yield from quick
            return
    failed = {verdict.name: verdict for verdict in quick if verdict.verdict != "kept"}
    failed = failed if options.baseline is None else {}  # a baseline needs the whole search
    verdicts = run_checks(lab, [check for check in checks if check.name not in failed])
    yield from (failed.get(name) or next(verdicts) for name in names)


def _first_look(lab: Lab, check: Check) -> Verdict:
    """A file that hangs in the plainest case would take as long to stop in every other promise."""
    try:
        return replace(check, quick=True).run_or_raise(lab)
    except (Runaway, Unanswered):
        raise
    except CannotJudge as error:
        return Verdict(check.name, "unknown", str(error))
