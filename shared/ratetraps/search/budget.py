"""Decides which scenarios of a stream a check runs. Each comes with its label.

All the examples run, unless an audit has fixed the limit. At a limit of 5,000, each burst has 5,000
requests, and all the examples would take hours. So the two maxima below then apply.
"""

import math
from collections.abc import Iterator
from itertools import count

from ratetraps.lab import CannotJudge
from ratetraps.search.explorer import Explorer
from ratetraps.search.scenario import Scenario
from ratetraps.search.stream import Stream

MAX_REQUESTS = 70_000  # in one scenario. If the first needs more, there is no verdict
EXAMPLE_REQUESTS = 10_000  # in all the examples after the first. The budget is added to this

Labelled = tuple[str, Scenario]


def examples_that_fit(
    stream: Stream, explorer: Explorer, budget: int, not_run: list[str], *, only_quick: bool
) -> Iterator[Labelled]:
    """The labels of the others are added to `not_run`."""
    examples = _distinct_examples(stream, only_quick=only_quick)
    if not (examples and stream.subject.limit):
        yield from examples
        return

    (label, first), *others = examples
    if first.request_count > MAX_REQUESTS:
        raise CannotJudge(
            f"a limit of {stream.subject.limit:,} is too high for this check, which would need "
            f"over {MAX_REQUESTS:,} requests. Audit the limiter with a smaller limit too"
        )
    explorer.max_requests = MAX_REQUESTS
    yield label, first

    explorer.max_requests = explorer.requests_made + EXAMPLE_REQUESTS + budget
    # The smallest go first, so that as many fit as can.
    for label, scenario in sorted(others, key=lambda example: example[1].request_count):
        if explorer.requests_made + scenario.request_count <= explorer.max_requests:
            yield label, scenario
        else:
            not_run.append(label)
    explorer.max_requests = math.inf


def _distinct_examples(stream: Stream, *, only_quick: bool) -> list[Labelled]:
    """With one rate for all, some scenarios come out the same."""
    scenarios = [scenario for _, scenario in stream.examples(only_quick=only_quick)]
    return [(str(n), each) for n, each in enumerate(scenarios) if each not in scenarios[:n]]


def generated_within_budget(
    stream: Stream, explorer: Explorer, budget: int, seed: int
) -> Iterator[Labelled]:
    """A scenario costs the requests that it made, and at least half of those that it planned."""
    for number in count():
        if budget <= 0:
            return
        scenario = stream.generated(seed, number)
        made_before = explorer.requests_made
        if scenario.request_count <= MAX_REQUESTS:
            yield f"search{seed or ''}.{number}", scenario
        budget -= max(explorer.requests_made - made_before, scenario.request_count // 2, 1)
