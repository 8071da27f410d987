"""Promises as games, in which the learner is the scheduler.

A trap's trap.toml may name its `game`. By default it plays the one that is named after its promise.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ratetraps.lab import Lab
from ratetraps.lab.redis.resp import name_of
from ratetraps.lab.trace import words
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.file import Subject
from ratetraps.subject.rate import HOUR, Rate

Fault = Literal["kill", "lose"]  # kill a server, or lose the reply to its next step
CAP, LEASE = 2, 30  # in the game about slots
RIVALS = 5  # in the game about a hot key
READS = {"WATCH", "GET", "HGET", "HMGET", "HGETALL"}


class Board(NamedTuple):
    """Servers with requests under way."""

    drivers: list[ServerDriver]
    win: Callable[[], str | None]  # called once all have ended: how the promise broke, if it did
    after_move: Callable[[], None] = lambda: None  # may start a call that follows from another
    win_spends: bool = False  # `win` uses up the quota to count it, so show the keys before that


class Game(NamedTuple):
    goal: str
    hint: str  # for a player who has lost
    set_up: Callable[[Lab, Subject], Board]
    fault: Fault | None = "kill"  # the player may cause it once


def was_admitted(request: PendingRequest) -> bool:
    """False if its server died first, or it raised."""
    call = request.call
    return call.ended is not None and not call.error and request.admits(call)


def _race(lab: Lab, impl: Subject) -> Board:
    a, b = impl.servers(2)
    a.spend("ana", 9)
    requests = [a.start("ana"), b.start("ana")]

    def win() -> str | None:
        both = all(map(was_admitted, requests))
        return "2 requests were admitted, but only 1 token was left" if both else None

    return Board([a, b], win)


def _crash(lab: Lab, impl: Subject) -> Board:
    a, b = impl.servers(2)
    a.start("ana")
    b.start("ana")

    def win() -> str | None:
        immortal = [key.name for key in lab.stored() if key.deadline is None]
        return f"{words(immortal[:1])} has no TTL, and never will" if immortal else None

    return Board([a, b], win)


def _lost_reply(lab: Lab, impl: Subject) -> Board:
    a, b = impl.servers(2, Rate(5, HOUR))
    a.spend("ana", 1)
    a.start("ana")
    b.start("ana")

    def after_move() -> None:
        if not a.server.busy and not b.server.busy:
            lab.wait(5)  # a client may send a command again after its request has ended

    def win() -> str | None:
        lab.trace.note("to count the tokens that are left, ana makes 4 more requests")
        charged = 4 - a.spend("ana", 4)
        return f"2 requests cost {charged} tokens" if charged > 2 else None

    return Board([a, b], win, after_move, win_spends=True)


def _slots(lab: Lab, impl: Subject) -> Board:
    a, b = impl.servers(2)
    acquiring = [(a, "first", _acquire(a, "first")), (b, "second", _acquire(b, "second"))]

    def release_when_admitted() -> None:
        for driver, name, request in list(acquiring):
            if was_admitted(request):
                acquiring.remove((driver, name, request))
                driver.notify(f"{name} ends", "release", "ana", name)

    def win() -> str | None:
        survivor = a if a.server.alive else b
        lab.trace.note("for two leases, ana makes a quick request every 20 s")
        with lab.trace.folded():
            for number in range(2 * LEASE // 20):
                lab.wait(20)
                if _acquire(survivor, f"quick{number}").admitted:
                    survivor.tell(f"quick{number} ends", "release", "ana", f"quick{number}")
            lab.wait(1)
            free = sum(_acquire(survivor, f"later{number}").admitted for number in range(CAP))
        survivor.sum_up(f"ana starts {CAP} requests: {free} admitted")
        return f"two leases later, ana has only {free} of {CAP} slots" if free < CAP else None

    return Board([a, b], win, release_when_admitted)


def _acquire(driver: ServerDriver, name: str) -> PendingRequest:
    return driver.request(name, "acquire", "ana", name, CAP, LEASE)


def _hot_key(lab: Lab, impl: Subject) -> Board:
    """The moves are longer than one step, or there would be too many games to record."""
    a, b = impl.servers(2)
    a.spend("ana", 1)
    unlucky, rivals = a.start("ana"), [b.start("ana")]
    _read(a)

    def after_move() -> None:
        _read(a)
        if rivals[-1].call.steps or not a.server.busy:
            b.server.finish()
            if a.server.busy and len(rivals) < RIVALS:
                rivals.append(b.start("ana"))

    def win() -> str | None:
        left = 9 - sum(map(was_admitted, rivals))
        return (
            None
            if was_admitted(unlucky)
            else f"a request was refused, although {left} tokens were left"
        )

    return Board([a, b], win, after_move)


def _read(driver: ServerDriver) -> None:
    """Let a request go on until it is about to write."""
    while any(name_of(c) in READS for call in driver.server.calls for c in call.next_step[:1]):
        driver.advance()


GAMES = {
    "race": Game(
        "Ana has 1 token left, and sends a request to each server. Get both admitted.",
        "Let both servers read before either writes.",
        _race,
    ),
    "crash": Game(
        "Ana is a new user, and sends a request to each server. Leave a key with no TTL.",
        "Kill a server between two of its commands.",
        _crash,
    ),
    "lost-reply": Game(
        "Ana has 4 tokens, and sends a request to each server. Make the two cost her 3 tokens.",
        "Lose a reply, and see what the client does about it.",
        _lost_reply,
        fault="lose",
    ),
    "slots": Game(
        "Ana may run 2 requests at once, and starts two. Make her lose one of her slots for ever.",
        "Kill a server that has taken a slot, before it gives the slot back.",
        _slots,
    ),
    "hot-key": Game(
        "Ana has 9 tokens. Get her request on server A refused. "
        f"Server B has {RIVALS} more of her requests, and runs a whole one in each move.",
        "Each time A is about to write, let one of B's requests in first.",
        _hot_key,
        fault=None,
    ),
}
