"""`ratetraps play`: the screen and the keys."""

from pathlib import Path

from ratetraps.cli.keyboard import read_key, single_keys
from ratetraps.cli.screen import console, draw, paragraph, say
from ratetraps.course.play import Move, Play
from ratetraps.course.traps import Trap
from ratetraps.lab import Lab
from ratetraps.lab.trace import words
from ratetraps.report.timeline import tidy

# Each fault's key, its name in the list of keys, and the question that follows the key.
_FAULTS = {
    "kill": ("k", "kill", "Kill which server, a or b?"),
    "lose": ("l", "lose a reply", "Lose the reply to which server's next step, a or b?"),
}


def play(lab: Lab, trap: Trap, path: Path) -> None:
    game, choosing = Play(lab, trap, path), False
    with single_keys():
        while True:
            _screen(game, path, choosing)
            key = read_key()
            if key in ("q", "", None):
                return
            if key in ("u", "r"):
                game.replay(game.moves[:-1] if key == "u" else [])
            elif key:
                game.move(Move(game.game.fault if choosing else "step", key.upper()))
            choosing = key == _FAULTS[game.game.fault][0] and _fault_is_possible(game)


def _fault_is_possible(game: Play) -> bool:
    return any(move.action != "step" for move in game.possible_moves)


def _screen(game: Play, path: Path, choosing: bool) -> None:
    console().clear()
    say((f"trap {game.trap.number}  {game.trap.title}  ", "bold"), path.name)
    paragraph(game.game.goal, ("Goal: ", "bold"))
    say()
    if game.trace.rows:
        draw(game.trace.rows)
        say()
    _keys(game.lab)
    _next_steps(game)
    say()
    if not game.possible_moves:
        _ending(game, path)
        return
    key, name, question = _FAULTS[game.game.fault]
    fault = f"{key} {name}   " if _fault_is_possible(game) else ""
    say((question if choosing else f"a/b step   {fault}u undo   q quit", "cyan"))


def _keys(lab: Lab) -> None:
    for key in lab.stored():
        life = "no TTL" if key.deadline is None else f"TTL {lab.expiry(key) - lab.now:.0f} s"
        paragraph(
            tidy(f"{words([key.name])} = {words(key.content)}  ({life})"), ("Redis   ", "bold")
        )
    if not lab.stored():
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
