from ratetraps.lab import Call, Lab
from ratetraps.promises import Adapter, Broken, Rate, Subject
from ratetraps.promises.basics import basics
from ratetraps.promises.retry_after import LATENCY

# A rate, the seconds from ana's first request to her burst, and from that to her refusal.
CASES = [
    (Rate(10, 60), 0, 0.3),
    (Rate(3, 1), 0, 0),
    (Rate(3, 1), 0, 0.3),
    (Rate(1, 10), 0, 0),
    (Rate(1, 10), 0, 0.7),
    (Rate(1, 10), 0, 9.96),
    (Rate(7, 60), 0, 2.4),
    (Rate(7, 60), 20.2, 0.7),
    (Rate(2, 3600), 0, 0.97),
    (Rate(2, 3600), 700, 2.4),
]


def promise(lab: Lab, impl: Subject) -> str:
    """A client that waits exactly Retry-After is admitted, and has waited at most a second more
    than it had to."""
    impl = impl.through(Adapter("check", admits=_admits))
    for part in lab.each([basics, _waits, _last_token]):
        part(lab, impl)
    return "never early, and at most a second late, at 5 rates"


def _admits(call: Call) -> bool:
    match call.value:
        case [admitted, _]:
            return bool(admitted)
    raise Broken(f"check() must return a pair, not {call.value!r}")


def _waits(lab: Lab, impl: Subject) -> None:
    for rate, head_start, pause in lab.each(CASES):
        for obeys in lab.each([True, False]):
            a = impl.server(rate)
            if head_start:  # so that her oldest request and her newest give different waits
                a.spend("ana", 1)
                lab.wait(head_start)
            a.spend("ana", rate.limit)
            lab.wait(pause)
            admitted, told = a.start("ana").value
            if admitted:
                continue  # a limiter that sleeps has earned a token by now
            if type(told) not in (int, float) or told < 0 or told % 1:
                raise Broken(f"Retry-After must be whole seconds, not {told!r}")

            if obeys:
                lab.wait(told + LATENCY)
                if not a.ask("ana"):
                    raise Broken(f"ana waits {told} s as told, and is refused again")
            elif told > 1:
                lab.wait(told - 1 - LATENCY)
                if a.ask("ana"):
                    raise Broken(f"ana is told {told} s, but gets in over a second sooner")


def _last_token(lab: Lab, impl: Subject) -> None:
    for order in lab.every_order():
        a, b = impl.servers(2, Rate(2, 3600))
        a.spend("ana", 1)
        requests = [a.start("ana"), b.start("ana")]
        order.run()
        if (admitted := sum(request.admitted for request in requests)) != 1:
            raise Broken(f"two servers admit {admitted} requests with 1 token left")
