"""The build track's first stage tells the four algorithms apart, and accepts their variants."""

import random
import runpy
from collections import defaultdict
from pathlib import Path

import pytest

from ratetraps.lab.clock import START
from ratetraps.promises import Subject
from ratetraps.promises.conformance import MODELS, model_scenarios
from ratetraps.promises.rate import since_edge
from ratetraps.promises.search import Ask, History, Outcome, Pause, Requests, Traffic
from ratetraps.promises.search.events import PauseUntilEdge, PauseUntilExpiry
from ratetraps.protocol import SECOND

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
            case Requests(ask, count, gap, until_refused):
                for _ in range(count):
                    now += gap + 1e-6
                    admitted = limiter(states[ask.user], START / SECOND + now, *ask.rate)
                    call = len(history.outcomes) + 1
                    history.outcomes += [Outcome(ask, now, now, admitted, not admitted, call=call)]
                    if until_refused and not admitted:
                        break
    return history


def misfit(algorithm, limiter, seed=model_scenarios.__name__):
    [search] = MODELS[algorithm].searches
    scenarios = model_scenarios(Traffic(random.Random(seed), Subject(None, None), Ask()))
    histories = (simulate(limiter, scenario) for scenario in scenarios)
    return next((f.detail for history in histories for f in search.rules[0](history)), None)


@pytest.mark.parametrize(("algorithm", "name"), cases(SOUND))
def test_a_variant_fits_its_own_model_and_no_other(algorithm, name):
    limiter = SOUND[algorithm][name]
    assert misfit(algorithm, limiter) is None
    assert [other for other in MODELS if other != algorithm and not misfit(other, limiter)] == []


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "name"), cases(SOUND))
def test_a_variant_fits_in_milliseconds_and_in_other_traffic(algorithm, name):
    limiter = VARIANTS["with_clock"](SOUND[algorithm][name], 1000)
    for seed in [model_scenarios.__name__, *range(3)]:
        assert misfit(algorithm, limiter, seed) is None


@pytest.mark.parametrize(("algorithm", "name"), cases(NEAR_MISSES))
def test_a_near_miss_does_not_fit(algorithm, name):
    assert misfit(algorithm, NEAR_MISSES[algorithm][name])
