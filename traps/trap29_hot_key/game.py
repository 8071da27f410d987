from ratetraps.lab import Lab
from ratetraps.lab.redis.resp import name_of
from ratetraps.promises import ServerDriver, Subject
from ratetraps.promises.games import Game, Scene, was_admitted

RIVALS = 5
READS = {"WATCH", "GET", "HGET", "HMGET", "HGETALL"}


def set_up(lab: Lab, impl: Subject) -> Scene:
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
        return None if was_admitted(unlucky) else f"a request is refused with {left} tokens left"

    return Scene([a, b], win, after_move)


def _read(driver: ServerDriver) -> None:
    """Let a request go on until it is about to write."""
    while any(name_of(c) in READS for call in driver.server.calls for c in call.next_step[:1]):
        driver.advance()


GAME = Game(
    "Ana has 9 tokens. Get her request on A refused. "
    f"B has {RIVALS} more of hers, and runs a whole one in each move.",
    "Each time A is about to write, let one of B's requests in first.",
    set_up,
    fault=None,
)
