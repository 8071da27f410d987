"""The live tests of `address`.

Every request really comes from a loopback address, which many apps trust as their own proxy. So
each one also names a public address in X-Forwarded-For, as a proxy would.
"""

from dataclasses import replace

from ratetraps.live.app import loopback_address, number_of
from ratetraps.live.counting import TOO_SLOW
from ratetraps.live.run import Run
from ratetraps.promises.address import TRIES, Visit, got_in
from ratetraps.subject.disguises import UNRELATED_PATH, disguises
from ratetraps.subject.route import address_of


def _new_client(run: Run, proxy: str | None) -> Visit:
    request = run.new_user()
    address, proxy = address_of(request.user), proxy or loopback_address(request.user)
    return Visit(request.user, request.rate, stacked=request.stacked, address=address, proxy=proxy)


def two_clients(run: Run, proxy: str | None) -> None:
    run.drain(_new_client(run, proxy))
    run.send(_new_client(run, proxy))


def in_disguise(run: Run, proxy: str | None) -> None:
    plain = _new_client(run, proxy)
    run.drain(plain)
    with run.trace.folded():
        run.send(replace(plain, disguise=UNRELATED_PATH))
        run.drain(plain)
    for disguise in disguises(number_of(plain.user)):
        _attempt(run, plain, replace(plain, disguise=disguise))


def moving(run: Run, proxy: str | None) -> None:
    plain = _new_client(run, proxy)
    network = f"2001:db8:{number_of(plain.user) % 2**16:x}:1"
    run.drain(plain := replace(plain, address=f"{network}::1"))
    _attempt(run, plain, replace(plain, address=f"{network}:ffff:1:2:3", moved=True))


def _attempt(run: Run, plain: Visit, changed: Visit) -> None:
    with run.trace.folded():
        tries = [run.send(changed)]
        while tries[-1].admitted and len(tries) < TRIES:
            tries.append(run.send(changed))
        run.drain(plain)
    if len(got_in(tries, run.history)) >= min(TRIES, run.rate.limit):
        run.obstacle = TOO_SLOW  # unless the rule finds the fault, a new window may explain it
