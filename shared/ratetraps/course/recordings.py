"""A trap's bug, its fix and its game, each as HTML for the viewer. All come from real lab runs."""

from dataclasses import replace
from pathlib import Path

from ratetraps.course.game_tree import game_tree
from ratetraps.course.play import Play
from ratetraps.course.traps import Trap
from ratetraps.lab import CannotJudge, Lab, Program
from ratetraps.report.fragment import fragment, timeline_fragment
from ratetraps.report.recording import Recording, record, record_alike
from ratetraps.report.redact import Redactor
from ratetraps.report.source import source_data
from ratetraps.search.verdict import Verdict

_bug_verdicts: dict[tuple[str, Path], Verdict] = {}


def bug_fragment(lab: Lab, trap: Trap) -> str:
    return timeline_fragment(record_bug(lab, trap, _run_bug(lab, trap)), Redactor())


def fix_fragment(lab: Lab, trap: Trap) -> str:
    return timeline_fragment(record_fix(lab, trap, _run_bug(lab, trap)), Redactor())


def record_bug(lab: Lab, trap: Trap, bug: Verdict, replay: str | None = None) -> Recording:
    recording = record(lab, trap.check(trap.buggy, trap.promise), bug, replay)
    return replace(recording, other=Program.read(trap.fixed))


def record_fix(lab: Lab, trap: Trap, bug: Verdict) -> Recording:
    """The fix, in the scenario that broke the bug."""
    if not bug.replay:
        raise CannotJudge(f"trap {trap.number}'s bug does not break {trap.promise}")
    buggy, fixed = (trap.check(path, trap.promise) for path in (trap.buggy, trap.fixed))
    return record_alike(lab, buggy, fixed, bug.replay)


def game_fragment(lab: Lab, trap: Trap) -> str | None:
    if not (game := trap.game):
        return None
    sides = {}
    for side, path in [("bug", trap.buggy), ("fix", trap.fixed)]:
        play = Play(lab, trap, path)
        sides[side] = {
            "source": source_data(play.impl.program, Redactor()),
            "nodes": game_tree(play),
        }
    data = {"view": "game", "goal": game.goal, "hint": game.hint, "fault": game.fault, **sides}
    return fragment(
        data, f"This game needs JavaScript. In a terminal: ratetraps play {trap.number}"
    )


def _run_bug(lab: Lab, trap: Trap) -> Verdict:
    """Both the bug's fragment and the fix's need this, and it may take a search."""
    if (key := (lab.backend.name, trap.buggy)) not in _bug_verdicts:
        _bug_verdicts[key] = trap.check(trap.buggy, trap.promise).run_or_raise(lab)
    return _bug_verdicts[key]
