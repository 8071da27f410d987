"""`ratetraps play`: the screen and the keys."""

from pathlib import Path
from typing import NamedTuple

from ratetraps.cli.keyboard import read_key, single_keys
from ratetraps.cli.screen import console, draw, paragraph, say
from ratetraps.course.games import Fault
from ratetraps.course.play import Move, Play
from ratetraps.course.traps import Trap
from ratetraps.lab import Lab
from ratetraps.lab.trace import words
from ratetraps.report.timeline import tidy, timeline

_LINES_AROUND = 13  # the timeline: the goal above it, and the keys and the moves below


class _Words(NamedTuple):
    key: str
    name: str
    question: str


_FAULTS = {
    "kill": _Words("k", "kill", "Kill which server? Press a or b, or Escape to cancel."),
    "lose": _Words(
        "l", "lose a reply", "Lose which server's reply? Press a or b, or Escape to cancel."
    ),
}


def play(lab: Lab, trap: Trap, path: Path) -> None:
    game = Play(lab, trap, path)
    fault: Fault | None = None  # that the player has asked for, and must now pick a server for
    with single_keys():
        while True:
            _screen(game, path, fault)
            key = read_key()
            if key in ("q", "", None):
                return
            if key in ("u", "r"):
                game.replay(game.moves[:-1] if key == "u" else [])
            elif key:
                game.move(Move(fault or "step", key.upper()))
            possible = _possible_fault(game)
            fault = possible if possible and key == _FAULTS[possible].key else None


def _possible_fault(game: Play) -> Fault | None:
    return next((move.action for move in game.possible_moves if move.action != "step"), None)


def _screen(game: Play, path: Path, fault: Fault | None) -> None:
    console().clear()
    say((f"trap {game.trap.number}  {game.trap.title}  ", "bold"), path.name)
    paragraph(game.game.goal, ("Goal: ", "bold"))
    say()
    if rows := game.trace.rows:
        if len(timeline(rows)) > console().height - _LINES_AROUND:
            rows = [row for row in rows if row.kind != "inner"]  # the keys show what they did
        draw(rows)
        say()
    _keys(game)
    _next_steps(game)
    say()
    if not game.possible_moves:
        _ending(game, path)
    elif fault:
        say((_FAULTS[fault].question, "cyan"))
    else:
        possible = _possible_fault(game)
        offer = f"{_FAULTS[possible].key} {_FAULTS[possible].name}   " if possible else ""
        say((f"a/b step   {offer}u undo   q quit", "cyan"))


def _keys(game: Play) -> None:
    for key, *_ in game.keys.keys:
        seconds = game.lab.expiry(key) - game.keys_time
        life = "no TTL" if key.deadline is None else f"TTL {seconds:.0f} s"
        text = tidy(f"{words([key.name])} = {words(key.content)}  ({life})")
        paragraph(text, ("Redis   ", "bold"))
    if not game.keys.keys:
        say(("Redis   ", "bold"), "no keys")


def _next_steps(game: Play) -> None:
    source = game.impl.program.lines()
    for server in game.servers:
        paragraph(game.next_step(server), (f"{server.name} next  ", "bold"))
        if line := game.line(server):
            code = "".join(source[line - 1 : line]).strip()
            paragraph(code, (f"        line {line}: ", "dim"), style="dim")


def _ending(game: Play, path: Path) -> None:
    if game.win:
        paragraph(f"You win: {game.win}.", style="bold green")
        say(f"Can you do it to the fix? ratetraps play {game.trap.number} --impl fixed")
    elif path == game.trap.buggy:
        paragraph(f"The promise held this time. {game.game.hint}")
    elif (verdict := game.search()).verdict == "kept":
        paragraph(f"The promise held, and the lab cannot break it either: {verdict.detail}.")
    else:
        say("The promise held this time. Try other moves.")
    say(("u undo   r restart   q quit", "cyan"))
