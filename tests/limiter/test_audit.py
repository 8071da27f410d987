"""The reference limiter, with its default settings, under the lab's own audit."""

from pathlib import Path

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.promises.registry import PROMISES

pytestmark = pytest.mark.slow

ADAPTER = """
from ratetraps.limiter import *

def connect(url):
    return {limiter}(url, TokenBucket(1, 1))

{define} allow(limiter, user, limit, period):
    return {wait} limiter.hit(user, rules=[{rule}(limit, period)])
"""
STYLES = {
    "sync": {"limiter": "Limiter", "define": "def", "wait": ""},
    "async": {"limiter": "AsyncLimiter", "define": "async def", "wait": "await"},
}


def not_kept(lab, path):
    verdicts = list(Audit(path).run(lab))
    assert [verdict.name for verdict in verdicts] == list(PROMISES)
    return {v.name: v.detail for v in verdicts if v.verdict != "kept"}


# A rule's script is the same in both styles, so only the usual rule is tried in both.
@pytest.mark.parametrize(
    ("style", "rule", "broken"),
    [
        ("sync", "TokenBucket", []),
        ("async", "TokenBucket", []),
        ("async", "SlidingLog", []),
        ("sync", "SlidingCounter", []),
        ("sync", "FixedWindow", ["edge"]),
    ],
)
def test_it_keeps_its_promises(lab, write, style, rule, broken):
    failures = not_kept(lab, write(ADAPTER.format(rule=rule, **STYLES[style])))
    assert list(failures) == broken, failures


@pytest.mark.parametrize("protocol", ["asgi", "wsgi"])
def test_it_keeps_them_through_the_middleware(lab, protocol):
    assert not_kept(lab, Path(__file__).parent / f"adapters/{protocol}.py") == {}
