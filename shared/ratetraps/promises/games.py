"""Promises as games, in which the learner is the scheduler.

A trap plays its promise's game, unless its folder has a game.py with a `GAME` of its own.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ratetraps.lab import Lab
from ratetraps.lab.trace import words
from ratetraps.promises.driver import Request, ServerDriver
from ratetraps.promises.rate import HOUR, Rate
from ratetraps.promises.subject import Subject

Fault = Literal["kill", "lose"]  # kill a server, or lose the reply to its next step


class Scene(NamedTuple):
    """Servers with requests under way."""

    drivers: list[ServerDriver]
    win: Callable[[], str | None]  # called once all have ended: how the promise broke, if it did
    after_move: Callable[[], None] = lambda: None  # may start a call that follows from another


class Game(NamedTuple):
    goal: str
    hint: str  # for a player who has lost
    set_up: Callable[[Lab, Subject], Scene]
    fault: Fault | None = "kill"  # the player may cause it once


def was_admitted(request: Request) -> bool:
    """False if its server died first, or it raised."""
    call = request.call
    return call.ended is not None and not call.error and request.admits(call)


def _race(lab: Lab, impl: Subject) -> Scene:
    a, b = impl.servers(2)
    a.spend("ana", 9)
    requests = [a.start("ana"), b.start("ana")]

    def win() -> str | None:
        both = all(map(was_admitted, requests))
        return "2 requests admitted with 1 token left" if both else None

    return Scene([a, b], win)


def _crash(lab: Lab, impl: Subject) -> Scene:
    a, b = impl.servers(2)
    a.start("ana")
    b.start("ana")

    def win() -> str | None:
        immortal = [key.name for key in lab.stored() if key.deadline is None]
        return f"{words(immortal[:1])} has no TTL, and never will" if immortal else None

    return Scene([a, b], win)


def _lost_reply(lab: Lab, impl: Subject) -> Scene:
    a, b = impl.servers(2, Rate(5, HOUR))
    a.spend("ana", 1)
    a.start("ana")
    b.start("ana")

    def win() -> str | None:
        lab.wait(5)  # a client may send a command again after its request has ended
        charged = 4 - a.spend("ana", 4)
        return f"2 requests cost {charged} tokens" if charged > 2 else None

    return Scene([a, b], win)


GAMES = {
    "race": Game(
        "Ana has 1 token left, and asks two servers at once. Get both admitted.",
        "Let both servers read before either writes.",
        _race,
    ),
    "crash": Game(
        "Ana is new, and asks two servers at once. End both, and leave a key with no TTL.",
        "Kill a server between two of its commands.",
        _crash,
    ),
    "lost-reply": Game(
        "Ana has 4 tokens left, and asks two servers at once. Make that cost her 3.",
        "Lose a reply, and see what the client does about it.",
        _lost_reply,
        fault="lose",
    ),
}
