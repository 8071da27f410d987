"""The build track's first stage tells the four algorithms apart, and accepts their variants."""

import runpy
from collections import defaultdict
from pathlib import Path

import pytest

from ratetraps.lab.clock import START
from ratetraps.promises.model import MODELS
from ratetraps.protocol import SECOND
from ratetraps.search.events import Pause, PauseUntilEdge, PauseUntilExpiry, Send
from ratetraps.search.history import History, Outcome
from ratetraps.search.request import Request
from ratetraps.search.stream import Stream
from ratetraps.subject.file import Subject
from ratetraps.subject.rate import Rate, since_edge

VARIANTS = runpy.run_path(str(Path(__file__).with_name("model_variants.py")))
SOUND, NEAR_MISSES = VARIANTS["SOUND"], VARIANTS["NEAR_MISSES"]


def cases(table):
    return [(algorithm, name) for algorithm in table for name in table[algorithm]]


def simulate(limiter, scenario):
    """The history that the lab would record, of a limiter that has no keys in Redis."""
    now, states, history = 0, defaultdict(dict), History()
    for event in scenario:
        match event:
            case Pause(seconds) | PauseUntilExpiry(otherwise=seconds):
                now += seconds
            case PauseUntilEdge(period, offset):
                now += period - since_edge(now - offset, period)
            case Send(request, count, gap, until_refused):
                for _ in range(count):
                    now += gap + 1e-6
                    admitted = limiter(states[request.user], START / SECOND + now, *request.rate)
                    call = len(history.outcomes) + 1
                    history.outcomes += [
                        Outcome(request, now, now, admitted, not admitted, call=call)
                    ]
                    if until_refused and not admitted:
                        break
    return history


def misfit(algorithm, limiter, seed=0):
    promise = MODELS[algorithm]
    stream = Stream("model", promise, Subject(None, None))
    scenarios = [scenario for _, scenario in stream.examples()]
    scenarios += [stream.generated(seed, number) for number in range(15)]
    histories = (simulate(limiter, scenario) for scenario in scenarios)
    return next((str(found) for history in histories for found in promise.rules[0](history)), None)


@pytest.mark.parametrize(("algorithm", "name"), cases(SOUND))
def test_a_variant_fits_its_own_model_and_no_other(algorithm, name):
    limiter = SOUND[algorithm][name]
    assert misfit(algorithm, limiter) is None
    assert [other for other in MODELS if other != algorithm and not misfit(other, limiter)] == []


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "name"), cases(SOUND))
def test_a_variant_fits_in_milliseconds_and_in_other_traffic(algorithm, name):
    limiter = VARIANTS["with_clock"](SOUND[algorithm][name], 1000)
    for seed in range(4):
        assert misfit(algorithm, limiter, seed) is None


@pytest.mark.parametrize(("algorithm", "name"), cases(NEAR_MISSES))
def test_a_near_miss_does_not_fit(algorithm, name):
    assert misfit(algorithm, NEAR_MISSES[algorithm][name])


def test_a_long_burst_is_not_taken_for_one_moment():
    """At 61 a second, a bucket earns a token while 200 requests come 0.1 ms apart."""
    [bucket, *_] = SOUND["token-bucket"].values()
    history = simulate(bucket, [Send(Request(rate=Rate(61, 1)), 200, 0.0001)])
    assert sum(outcome.admitted for outcome in history.outcomes) == 62
    assert list(MODELS["token-bucket"].rules[0](history)) == []
