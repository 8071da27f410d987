"""Promises as games, in which the learner is the scheduler."""

from collections.abc import Callable
from typing import NamedTuple

from ratetraps.lab import Lab, Server
from ratetraps.lab.trace import words
from ratetraps.promises.driver import is_admitted
from ratetraps.promises.subject import Subject


class Scene(NamedTuple):
    """Servers with requests under way."""

    servers: list[Server]
    win: Callable[[], str | None]  # once all have ended: how the promise broke, if it did


class Game(NamedTuple):
    goal: str
    set_up: Callable[[Lab, Subject], Scene]


def _race(lab: Lab, impl: Subject) -> Scene:
    a, b = impl.servers(2)
    a.spend("ana", 9)
    requests = [a.start("ana"), b.start("ana")]

    def win() -> str | None:
        both = all(r.call.ended and not r.call.error and is_admitted(r.call) for r in requests)
        return "2 requests admitted with 1 token left" if both else None

    return Scene([a.server, b.server], win)


def _crash(lab: Lab, impl: Subject) -> Scene:
    a, b = impl.servers(2)
    a.start("ana")
    b.start("ana")

    def win() -> str | None:
        immortal = [key.name for key in lab.stored() if key.deadline is None]
        return f"{words(immortal[:1])} has no TTL, and never will" if immortal else None

    return Scene([a.server, b.server], win)


GAMES = {
    "race": Game("Ana has 1 token left, and asks two servers at once. Get both admitted.", _race),
    "crash": Game(
        "Ana is new, and asks two servers at once. End both, and leave a key with no TTL.",
        _crash,
    ),
}
