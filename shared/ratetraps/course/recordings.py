"""A trap's bug, its fix and its game, each as HTML for the viewer. All come from real lab runs."""

from ratetraps.course.game_tree import game_tree
from ratetraps.course.play import Play
from ratetraps.course.traps import Trap
from ratetraps.lab import Lab
from ratetraps.report.fragment import fragment, timeline_fragment
from ratetraps.report.parts import source_data
from ratetraps.report.recording import Recording, record, record_alike
from ratetraps.report.redact import Redactor


def bug_fragment(lab: Lab, trap: Trap) -> str:
    check = trap.check(trap.buggy, trap.promise)
    return timeline_fragment(record(lab, check, check.run_or_raise(lab)), Redactor())


def fix_fragment(lab: Lab, trap: Trap) -> str:
    return timeline_fragment(record_fix(lab, trap), Redactor())


def record_fix(lab: Lab, trap: Trap) -> Recording:
    """The fix, in the scene that broke the bug."""
    bug, fix = (trap.check(path, trap.promise) for path in (trap.buggy, trap.fixed))
    return record_alike(lab, bug, fix)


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
