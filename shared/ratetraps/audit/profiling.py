"""Tells an app's limiter from the rest of the app: its usual answer, and its own keys."""

from collections.abc import Iterable, Sequence

from ratetraps.audit.probe import TRIES, Probe
from ratetraps.lab.redis.proxy import keys_in
from ratetraps.search.history import Outcome
from ratetraps.subject.broken import Broken
from ratetraps.subject.profile import Profile, unlike_each_other
from ratetraps.subject.rate import Rate


def profile_of(
    probe: Probe, burst: list[Outcome], second_user: Outcome, rates: Sequence[Rate]
) -> Profile:
    """`burst` is by one new user, and `second_user` is the first request of another."""
    admitted = [outcome for outcome in [*burst, second_user] if outcome.admitted]
    statuses = frozenset(outcome.value["status"] for outcome in admitted)
    seconds = max(outcome.duration for outcome in admitted[1:])  # the first may set things up
    other = set[bytes]()
    if (refusal := burst[-1]).refused and refusal.steps:
        other = _keys_of(burst) - _keys_of([refusal])
        if rates[1:]:  # the first rate to refuse may leave a user's other limiter keys alone
            other &= _keys_of([second_user])
        # A key may also be used by every request, and still have nothing to do with the limit.
        longest = max(rate.full_rest for rate in rates)
        lasting = {key for key, ttl in probe.ttls().items() if ttl > longest}
        lasting -= other | (_keys_of([second_user]) - _keys_of(burst))
        other |= {key for key in sorted(lasting) if _is_needless(probe, key, burst, statuses)}
    for step in (step for outcome in burst for step in outcome.steps):
        if not other.issuperset(keys := keys_in([step])):
            other -= set(keys)  # what shares a step with a limiter's key is the limiter's too
    own = _keys_of(burst) - other
    return Profile(statuses, seconds, unlike_each_other(own), unlike_each_other(other))


def _keys_of(outcomes: Iterable[Outcome]) -> set[bytes]:
    return set(keys_in(step for outcome in outcomes for step in outcome.steps))


def _is_needless(probe: Probe, key: bytes, burst: list[Outcome], statuses: frozenset[int]) -> bool:
    """Whether the burst's user stays out when this key is missing."""
    user = burst[0].request.user
    for _ in range(TRIES):
        for _ in range(2 * len(burst)):  # spend what has been earned meanwhile
            if probe.ask(user).refused:
                break
        with probe.without(key):
            try:
                outcome = probe.ask(user)
            except Broken:  # the app needs the key for something else
                return True
        if outcome.refused:
            return bool(_keys_of([outcome]) - {key})  # or else it refused from memory
        if outcome.value["status"] not in statuses:
            return True
    return False
