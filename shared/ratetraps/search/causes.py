"""Names the cause of a finding, where the recorded commands show it.

This comes after the verdict and never changes it. Each sentence states only what was seen.
course/causes.py gives the lesson for each kind.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ratetraps.lab import Key
from ratetraps.lab.redis.hash_slots import keys_of
from ratetraps.lab.redis.proxy import Step
from ratetraps.lab.redis.resp import name_of
from ratetraps.lab.redis.rewrite import SCRIPT_CALLS
from ratetraps.lab.trace import Trace, clock_face, duration, words
from ratetraps.search.evidence import command_names, commands_of, keys_used, wrong_request
from ratetraps.search.finding import Finding
from ratetraps.search.history import Outcome
from ratetraps.subject.broken import count
from ratetraps.subject.rate import since_edge

_COUNTING = {"INCR", "INCRBY", "HINCRBY", "ZADD", "LPUSH", "RPUSH"}
_UNDOING = {"DECR", "DECRBY", "ZREM", "ZPOPMAX", "LPOP", "RPOP", "LREM"}
_SETTING_A_TTL = {"EXPIRE", "PEXPIRE"}


class Cause(NamedTuple):
    kind: str
    sentence: str


def cause_of(
    found: Finding, outcomes: Sequence[Outcome], trace: Trace, stored: Sequence[Key]
) -> Cause | None:
    """The other arguments are from the recorded run. `stored` has the keys at its end."""
    wrong = wrong_request(found, outcomes)
    if wrong and found.waited:
        return next(_of_a_long_wait(wrong, trace), None)
    if not wrong or not (allowance := found.allowance):
        return None
    earlier = [
        o for o in outcomes if o is not wrong and o.started <= wrong.ended and o.request.decides
    ]
    if allowance.most is not None and allowance.admitted > allowance.most:
        counted = [o for o in earlier if o.admitted and o.who == wrong.who]
        counted = [o for o in counted if o.ended >= allowance.since]
        meanwhile = [o for o in earlier if o.started >= allowance.since]
        causes = chain(
            _of_an_unchecked_admission(wrong, counted),
            _of_a_lost_count(wrong, counted, trace),
            _of_a_collision(wrong, counted, trace),
            _removed(wrong, meanwhile),
            _shared(wrong, earlier),
        )
        return next(causes, None)
    return next(_of_too_few(wrong, earlier, trace, stored), None)


def _of_a_long_wait(wrong: Outcome, trace: Trace) -> Iterator[Cause]:
    rows = [row for row in trace.all_rows if row.call == wrong.call]
    if wrong.in_crowd and (queued := rows[0].time - wrong.started) > wrong.duration / 2:
        yield Cause("queued", f"For the first {duration(queued)}, it waited for other requests.")
    commands = sum(row.kind == "command" for row in rows)  # an attempt to connect is one too
    if wrong.fault and (tries := commands - len(wrong.steps)) > 2:  # a step has had a reply
        yield Cause("retried", f"It tried Redis {tries} times.")


def _of_an_unchecked_admission(wrong: Outcome, counted: list[Outcome]) -> Iterator[Cause]:
    for outcome in [wrong, *counted]:
        for step in outcome.steps[-1:]:
            if isinstance(step.reply, Exception) and not outcome.fault:
                error = str(step.reply).partition(" ")[0]
                kind = "lost script" if error == "NOSCRIPT" else "error ignored"
                yield Cause(kind, f"Redis answered {error}, and the request was admitted anyway.")
        steps = [step for step in outcome.steps if name_of(step.command) != "UNWATCH"]
        if steps and _is_aborted(steps[-1]):
            aborted = count(sum(map(_is_aborted, steps)), "aborted transaction")
            yield Cause("gave up", f"One request gave up after {aborted}, and was admitted.")
    if not wrong.steps and not wrong.fault:
        yield Cause("decided in memory", "The server decided without sending anything to Redis.")


def _of_a_lost_count(wrong: Outcome, counted: list[Outcome], trace: Trace) -> Iterator[Cause]:
    for expiry in trace.expiries:
        key = words([expiry.key])
        was_used = any(key in keys_used(o) for o in counted if o.started <= expiry.time)
        if was_used and expiry.time <= wrong.ended:
            yield _expired(key, expiry.time, counted, wrong.rate.period)
    old_keys = next(filter(None, map(keys_used, counted)), [])
    keys = keys_used(wrong)
    if old_keys and keys and not set(keys) & set(old_keys):
        yield Cause(
            "other key", f"They were counted in different keys: {old_keys[0]} and {keys[0]}."
        )


def _of_a_collision(wrong: Outcome, counted: list[Outcome], trace: Trace) -> Iterator[Cause]:
    calls = [row.call for row in trace.all_rows if row.kind == "command"]
    own = [index for index, call in enumerate(calls) if call == wrong.call]
    if own and len(own) < own[-1] - own[0] + 1 and wrong.in_crowd:
        yield Cause("interleaved", "Another request ran between two commands of this one.")
    user = wrong.request.user.encode()
    added = ({tuple(c[1::2]) for c in commands_of(o) if _is_zadd(c)} for o in [wrong, *counted])
    # A user's name is rightly the same member each time, as in an index of users.
    members = [m for of_one_request in added for m in of_one_request if m[1] != user]
    if len(set(members)) < len(members):
        yield Cause("same member", "Two requests gave ZADD the same member, so it kept only one.")


def _is_aborted(step: Step) -> bool:
    return name_of(step.command) == "EXEC" and step.reply is None


def _is_zadd(command: list[bytes]) -> bool:
    return name_of(command) == "ZADD" and len(command) == 4


def _expired(key: str, time: float, counted: list[Outcome], period: float) -> Cause:
    sentence = f"The key {key} expired at {clock_face(time)}, and its count was lost."
    age = time - next(o.started for o in counted if key in keys_used(o))
    last_use = max(o.ended for o in counted if key in keys_used(o) and o.started <= time)
    window_ends = min(since_edge(time, period), -since_edge(time, period) % period) < 1.01
    if age < 0.99 * period and time - last_use < 0.99 * period and not window_ends:
        after = f"The key {key} expired {duration(time - last_use)} after its last use"
        return Cause("expired early", f"{after}, and its count was lost.")
    return Cause("expired", sentence)


def _of_too_few(
    wrong: Outcome, earlier: list[Outcome], trace: Trace, stored: Sequence[Key]
) -> Iterator[Cause]:
    keys = keys_used(wrong)
    if not wrong.steps and not wrong.fault:
        yield Cause("remembered", "The server refused without sending anything to Redis.")
    for step in wrong.steps[-1:]:
        if isinstance(step.reply, Exception):
            error = str(step.reply).partition(" ")[0]
            yield Cause("failed closed", f"Redis answered {error}, and the limiter then refused.")
    if aborted := sum(map(_is_aborted, wrong.steps)):
        yield Cause("gave up", f"It gave up after {count(aborted, 'aborted transaction')}.")
    if (tries := sum(s.command[:1] == [b"SET"] and s.reply is None for s in wrong.steps)) > 2:
        yield Cause("gave up", f"It tried {tries} times to take a lock, and then gave up.")

    for outcome in earlier:
        lost = [index for index, step in enumerate(outcome.steps) if step.reply_lost]
        sent = [(step.command[:1], step.command[2:4], step.queued) for step in outcome.steps]
        if any(sent[index] in sent[index + 1 :] for index in lost):
            yield Cause("sent twice", "The command was sent again, so Redis ran it twice.")
    for key in stored:
        if key.deadline is None and words([key.name]) in keys:
            yield Cause("no TTL", f"The key {words([key.name])} has no TTL.")

    yield from _shared(wrong, earlier)
    own = [o for o in earlier if o.who == wrong.who]
    same_key = [o for o in own if keys and keys == keys_used(o)]
    is_old = same_key and wrong.started - same_key[0].ended > 1.1 * wrong.rate.period
    is_renewed = any(_names(outcome) & _SETTING_A_TTL for outcome in same_key[1:])
    has_expired = any(words([expiry.key]) in keys for expiry in trace.expiries)
    if _names(wrong) & {"INCR", "INCRBY"} and is_old and is_renewed and not has_expired:
        yield Cause("TTL renewed", f"The counter {keys[0]} never expired, as its TTL was renewed.")
    for outcome in (o for o in own if o.refused):
        if (writes := sorted(_names(outcome) & _COUNTING)) and not _names(outcome) & _UNDOING:
            yield Cause("refusals counted", f"Refused requests are counted too, by {writes[0]}.")


def _removed(wrong: Outcome, meanwhile: list[Outcome]) -> Iterator[Cause]:
    for other in (outcome for outcome in meanwhile if outcome.who != wrong.who):
        for command in commands_of(other):
            if name_of(command) in ("HDEL", "ZREM") and wrong.request.user.encode() in command[2:]:
                entry = f"{wrong.who}'s entry from the key {words(command[1:2])}"
                yield Cause("removed", f"A request by {other.who} removed {entry}.")


def _shared(wrong: Outcome, earlier: list[Outcome]) -> Iterator[Cause]:
    """One key may rightly hold all users, if the commands then name the user as a field."""
    plain = [command for command in commands_of(wrong) if name_of(command) not in SCRIPT_CALLS]
    if any(
        wrong.request.user in words(command[2:3]) for command in plain if len(keys_of(command)) < 2
    ):
        return
    for other in (outcome for outcome in earlier if outcome.who != wrong.who):
        for key in (key for key in keys_used(wrong) if key in keys_used(other)):
            yield Cause("shared key", f"Both {other.who} and {wrong.who} use the key {key}.")


def _names(outcome: Outcome) -> set[str]:
    return set(command_names(outcome))
