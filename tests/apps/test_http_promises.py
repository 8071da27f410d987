"""`retry-after` and `address`, which apply to only some limiters."""

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.lab import CannotJudge
from ratetraps.promises.registry import PROMISES

FORWARDED = "environ.get('HTTP_X_FORWARDED_FOR', environ['REMOTE_ADDR']).split(', ')"
NETWORK = "str(ipaddress.ip_network(({0}, 64 if ':' in {0} else 32), strict=False))"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("str(client.pttl(key) // 1000)", "broken"),
        ("str(client.pttl(key) // 1000 + 1)", "kept"),
        ("formatdate(time.time() + client.pttl(key) / 1000, usegmt=True)", "broken"),
        ("formatdate(time.time() + client.pttl(key) / 1000 + 1, usegmt=True)", "kept"),
    ],
)
def test_a_retry_after_must_be_rounded_up(judge, wsgi, header, expected):
    top = "import time; from email.utils import formatdate"
    verdict = judge(wsgi(top=top, headers=f"[('Retry-After', {header})]"), "retry-after:2")
    assert verdict.verdict == expected, verdict.detail


@pytest.mark.parametrize(("extra", "expected"), [(0, "broken"), (1, "kept")])
def test_so_must_that_of_a_file_which_returns_a_pair(lab, write, extra, expected):
    path = write(f"""
        def allow(redis, user, limit, period):
            redis.set(user, 0, ex=period, nx=True)
            return redis.incr(user) <= limit or (False, redis.pttl(user) // 1000 + {extra})
    """)
    [verdict] = Audit(path).run(lab, "retry-after:0")
    assert verdict.verdict == expected, verdict.detail


@pytest.mark.parametrize(
    ("user", "problem"),
    [
        (NETWORK.format("environ['REMOTE_ADDR']"), None),
        (NETWORK.format(f"{FORWARDED}[-1]"), None),
        (f"{FORWARDED}[0]", "it sends X-Forwarded-For"),
        ("environ['REMOTE_ADDR']", "in the same /64"),
    ],
    ids=["peer", "behind a proxy", "first entry", "whole address"],
)
def test_a_client_must_not_choose_its_own_key(judge, wsgi, user, problem):
    verdict = judge(wsgi(top="import ipaddress", user=user), "address")
    assert verdict.verdict == ("broken" if problem else "kept"), verdict.detail
    assert not problem or problem in verdict.detail


@pytest.mark.parametrize("promise", ["retry-after", "address", "retune"])
def test_a_promise_that_does_not_apply_to_an_app_is_left_out(judge, wsgi, promise):
    with pytest.raises(CannotJudge, match="a replay string starts with one of"):
        judge(wsgi(user="environ['HTTP_X_KEY']"), promise, user_header="X-Key")


def test_a_file_with_a_plain_truth_value_has_neither(lab, write):
    path = write("def allow(redis, user, limit): return redis.incr(user) <= limit")
    with pytest.raises(CannotJudge, match=f"one of: {', '.join(PROMISES)}$"):
        list(Audit(path).run(lab, "retry-after"))
