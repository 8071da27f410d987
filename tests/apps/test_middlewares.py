"""Well-known middlewares in other than their default set-up.

The apps behind the project's own middlewares are examples in docs/audit.md, and are run as such.
"""

import pytest

from support import ROOT


@pytest.fixture
def variant(write):
    """One of the published apps, with some of its settings changed."""

    def variant(name, changes):
        source = (ROOT / "examples/published" / name).read_text(encoding="utf-8")
        for old, new in changes.items():
            assert old in source
            source = source.replace(old, new)
        return write(source, name)

    return variant


def test_slowapi_fails_in_an_outage_even_when_told_to_swallow_errors(judge, variant):
    app = variant("slowapi_app.py", {"storage_uri=": "swallow_errors=True, storage_uri="})
    verdict = judge(app, "outage")
    assert verdict.verdict == "broken"
    assert "view_rate_limit" in verdict.error


@pytest.mark.slow
def test_express_passes_on_a_store_error_only_after_a_stock_ioredis_has_retried(
    judge, variant, with_packages
):
    changes = {
        '{ createClient } from "redis"': 'Redis from "ioredis"',
        "createClient({ url: process.env.REDIS_URL })": "new Redis(process.env.REDIS_URL)",
        "await client.connect();": "",
        "client.sendCommand(args)": "client.call(...args)",
        "store }": "store, passOnStoreError: true }",
    }
    verdict = judge(variant("express_app.mjs", changes), "outage")
    assert (verdict.verdict, verdict.error) == ("broken", None)
    assert "This one waited" in verdict.detail


FALLBACK = "app=app, in_memory_fallback_enabled=True, storage_options={'socket_timeout': 0.1}"


@pytest.mark.slow
def test_flask_limiter_keeps_outage_with_a_timeout_and_its_fallback(judge, variant):
    verdict = judge(variant("flask_limiter_app.py", {"app=app": FALLBACK}), "outage")
    assert verdict.verdict == "kept", verdict.detail


@pytest.mark.slow
def test_its_fallback_fails_when_two_requests_meet_a_fault_together(judge, variant):
    verdict = judge(variant("flask_limiter_app.py", {"app=app": FALLBACK}), "stall")
    assert "TimeoutError" in verdict.error
    assert verdict.finding.outcome.in_crowd


@pytest.mark.slow
def test_an_exception_that_express_catches_shows_its_type_and_line(judge, variant, with_packages):
    fails = "app.use((_, __, next) => (client.isReady ? next() : next.no.such));\napp.use(rateLimit"
    verdict = judge(variant("express_app.mjs", {"app.use(rateLimit": fails}), "outage")
    assert verdict.error.startswith("express_app.mjs, line 12: TypeError")
