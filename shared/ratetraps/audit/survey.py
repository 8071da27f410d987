"""A first look at an app, before any promise.

It checks that the audit is aimed at a limiter with the stated rate, and finds out what the promises
need to know: the app's usual answer, how long that takes, and which keys are the limiter's.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ratetraps.audit.probe import TRIES, Probe
from ratetraps.audit.profiling import profile_of
from ratetraps.lab import CannotJudge
from ratetraps.lab.redis.proxy import keys_in
from ratetraps.lab.trace import duration
from ratetraps.search.history import Outcome, spent
from ratetraps.subject.broken import Broken, count
from ratetraps.subject.decision import retry_after
from ratetraps.subject.headers import told_by
from ratetraps.subject.profile import Profile
from ratetraps.subject.rate import Rate
from ratetraps.subject.route import Route

MAX_DRAIN = 10_000  # above this limit, a first look does not wait for a refusal
# To find a limit that is far above the stated one, a burst goes on for so long.
_SEARCH_REQUESTS, _SEARCH_SECONDS = 1100, 5


class Misaimed(CannotJudge):
    """The requests do not meet a limiter with the stated rate."""


@dataclass(frozen=True)
class Survey:
    route: Route  # without the proxy, if all clients behind it share a count. `address` says that
    profile: Profile
    outcomes: list[Outcome]  # of one user's first burst
    key_seconds: float  # how long the key behind its refusal lives
    is_by_address: bool  # whether a user gets a new quota at another address

    @property
    def tells_wait(self) -> bool:
        return any(o.refused and retry_after(o.value, 0) is not None for o in self.outcomes)

    @property
    def has_headers(self) -> bool:
        return any(told_by(outcome.value) for outcome in self.outcomes)


def survey(probe: Probe, rates: Sequence[Rate]) -> Survey:
    """`rates` start with the smallest limit. Raises Misaimed, and names the option that is
    probably wrong, if the requests do not meet such a limiter in the lab's Redis."""
    try:
        return _survey(probe, rates)
    except Broken as error:
        raise Misaimed(
            f"{probe.route.method} {probe.route.path} fails while Redis works: {error}"
        ) from None


def _survey(probe: Probe, rates: Sequence[Rate]) -> Survey:
    rate = rates[0]
    for _ in range(TRIES):
        burst = _first_burst(probe, rate)
        _expect_a_limiter(probe, burst, rate)
        second_user = probe.ask(probe.new_user())
        if second_user.refused and probe.route.proxy and probe.route.is_by_address:
            probe.route = replace(probe.route, proxy=None)
            return _survey(probe, rates)
        if second_user.refused:
            raise Misaimed(
                f"users who differ by {probe.route.user_header or 'address'} share one count. Name "
                "the header that tells them apart with --user-header, or use --request"
            )
        earned = rate.earned_meanwhile(burst[-1].ended - burst[0].started)
        is_as_stated = burst[-1].refused and rate.limit <= spent(burst) <= rate.limit + earned
        if is_as_stated or (rate.limit > MAX_DRAIN and burst[-1].admitted):
            seconds, is_by_address = _key_seconds(probe, burst), _is_by_address(probe, burst)
            profile = profile_of(probe, burst, second_user, rates)
            return Survey(probe.route, profile, burst, seconds, is_by_address)
    raise Misaimed(_other_rate(probe, burst, rate))


def _first_burst(probe: Probe, rate: Rate) -> list[Outcome]:
    burst = [probe.ask(user := probe.new_user())]
    least = 2 * rate.limit + 2 if rate.limit <= MAX_DRAIN else 100
    while burst[-1].admitted:
        is_long = burst[-1].ended - burst[0].started > _SEARCH_SECONDS
        has_changed = burst[-1].value["status"] != burst[0].value["status"]
        if len(burst) >= (least if is_long or has_changed else max(least, _SEARCH_REQUESTS)):
            break
        burst.append(probe.ask(user))
    return burst


def _expect_a_limiter(probe: Probe, burst: list[Outcome], rate: Rate) -> None:
    route, (first, last) = probe.route, (burst[n].value["status"] for n in (0, -1))
    asked = f"{route.method} {route.path}"
    if not any(outcome.steps for outcome in burst):
        raise Misaimed(misses_redis(probe, first, is_limited=first != last))
    if not spent(burst):
        raise Misaimed(f"even a first request to {asked} gets {first}. {_how_to_aim(first)}")
    if burst[-1].admitted and rate.limit <= MAX_DRAIN:
        advice = f"Check --limit {rate.limit}. {_how_to_aim(first)}"
        if last != first:
            advice = f"The status changes to {last}: if that is a refusal, add --refused {last}"
        elif burst[-1].ended - burst[0].started > len(burst) * rate.interval / 2:
            advice = f"The app answers too slowly to reach {rate}. Give it a longer period"
        made = count(len(burst), "request")
        raise Misaimed(f"none of {made} to {asked} is refused with {route.refused}. {advice}")


def misses_redis(probe: Probe, status: int, *, is_limited: bool = False) -> str:
    advice = (
        f"If the app's Redis is not in {probe.redis_env}, name its variable with --redis-env. If "
        "it counts in memory, each server has a count of its own: see `ratetraps show 3`"
    )
    if not is_limited:
        advice = f"{_how_to_aim(status)}. {advice}" if status < 300 else _how_to_aim(status)
    asked = f"{probe.route.method} {probe.route.path}"
    return f"no request reaches Redis, and {asked} answers {status}. {advice}"


def _how_to_aim(status: int) -> str:
    if status == 405:
        return "Give the route's method with --method"
    if status in (400, 401, 403, 415, 422):
        return "Give what the route needs with --user-header, --header, --body or --request"
    return "Name a limited route with --path, and any header that names the user with --user-header"


def _is_by_address(probe: Probe, burst: list[Outcome]) -> bool:
    """Users always differ by address too, so an app may be ignoring the header that names them."""
    user = burst[0].request.user
    if probe.route.is_by_address or not burst[-1].refused:
        return probe.route.is_by_address
    others = [probe.new_user() for _ in range(3)]  # a fast rate may earn one or two meanwhile
    moves = [probe.ask(user, at_the_address_of=other) for other in others]
    return all(move.admitted for move in moves) and probe.ask(user).refused


def _key_seconds(probe: Probe, burst: list[Outcome]) -> float:
    ttls = probe.ttls()
    ttl = min((ttls[key] for key in keys_in(burst[-1].steps) if key in ttls), default=math.inf)
    return ttl + burst[-1].ended - burst[0].started


def _other_rate(probe: Probe, burst: list[Outcome], stated: Rate) -> str:
    """The TTL of the refusal's keys suggests the period."""
    ttl, seen = _key_seconds(probe, burst), spent(burst)
    text = f"a new user's burst got {count(seen, 'request')}, but you gave a limit of {stated}. "
    if ttl > stated.period / 2:
        text += f"If the app is right, try --limit {seen} --period {stated.period:g}"
    else:
        period = max(1, round(ttl))
        text += f"The limiter's key lives for about {duration(period)}. So try --limit {seen} "
        text += f"--period {period}, or if both rates apply, --limit {seen} --period {period} "
        text += f"--limit {stated.limit} --period {stated.period:g}"
    return f"{text}. If your rate is right, the limiter counts wrongly"
