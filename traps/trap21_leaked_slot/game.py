from ratetraps.lab import Lab
from ratetraps.promises import Request, ServerDriver, Subject
from ratetraps.promises.games import Game, Scene, was_admitted

CAP, LEASE = 2, 30


def set_up(lab: Lab, impl: Subject) -> Scene:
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

    return Scene([a, b], win, release_when_admitted)


def _acquire(driver: ServerDriver, name: str) -> Request:
    return driver.request(name, "acquire", "ana", name, CAP, LEASE)


GAME = Game(
    "Ana may run 2 requests at once, and starts two. End both, and make her lose a slot for good.",
    "Kill a server that has taken a slot, before it gives the slot back.",
    set_up,
)
