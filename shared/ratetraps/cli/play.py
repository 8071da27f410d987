"""`ratetraps play`: the screen and the keys."""

from pathlib import Path

from ratetraps.cli.keyboard import read_key, single_keys
from ratetraps.cli.screen import console, draw, paragraph, say
from ratetraps.course.play import Play
from ratetraps.course.traps import Trap
from ratetraps.lab import Lab, Server
from ratetraps.lab.trace import command_words, words
from ratetraps.report.timeline import tidy


def play(lab: Lab, trap: Trap, path: Path) -> None:
    game, killing = Play(lab, trap, path), False
    with single_keys():
        while True:
            _screen(game, path, killing)
            key = read_key()
            if key in ("q", "", None):
                return
            if key in ("u", "r"):
                game.undo(everything=key == "r")
            elif key:
                game.move(key.upper(), kill=killing)
            killing = key == "k"


def _screen(game: Play, path: Path, killing: bool) -> None:
    lab = game.lab
    console().clear()
    say((f"trap {game.trap.number}  {game.trap.title}  ", "bold"), path.name)
    paragraph(game.game.goal, ("Goal: ", "bold"))
    say()
    if lab.trace.rows:
        draw(lab.trace.rows)
        say()
    for key in lab.stored():
        life = "no TTL" if key.deadline is None else f"TTL {lab.expiry(key) - lab.now:.0f} s"
        paragraph(
            tidy(f"{words([key.name])} = {words(key.content)}  ({life})"), ("Redis   ", "bold")
        )
    if not lab.stored():
        say(("Redis   ", "bold"), "no keys")
    for server in game.scene.servers:
        paragraph(_next_step(server), (f"{server.name} next  ", "bold"))
    say()

    if not game.over:
        keys = "Kill which server, a or b?" if killing else "a/b step   k kill   u undo   q quit"
        say((keys, "cyan"))
        return
    if how := game.scene.win():
        paragraph(f"You win: {how}.", style="bold green")
        say(f"Can you do it to the fix? ratetraps play {game.trap.number} --impl fixed")
    elif (verdict := game.search()).verdict == "kept":
        paragraph(f"The promise held, and the lab cannot break it either: {verdict.detail}.")
    else:
        say("The promise held this time. Try other moves.")
    say(("u undo   r restart   q quit", "cyan"))


def _next_step(server: Server) -> str:
    if not server.busy:
        return "(done)" if server.alive else "(dead)"
    return tidy("; ".join(map(command_words, server.calls[0].next_step))) or "(wakes up)"
