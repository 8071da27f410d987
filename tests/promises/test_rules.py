"""The rules that judge a history, as tables: the times of admissions, and then of one refusal."""

import pytest

from ratetraps.promises import Rate
from ratetraps.promises.search import Ask, History, Outcome, rules


def findings(rule, admitted, refused=(), rate=Rate(10, 60)):  # noqa: B008
    answers = sorted([*((time, False) for time in admitted), *((time, True) for time in refused)])
    outcomes = [
        Outcome(Ask(rate=rate), time, time, not is_refused, is_refused, call=number)
        for number, (time, is_refused) in enumerate(answers)
    ]
    return [finding.detail for finding in rule(History(outcomes))]


@pytest.mark.parametrize(
    ("rule", "allowed", "one_more"),
    [
        (rules.within_the_rate, [59] * 10 + [60], 60),
        (rules.within_the_rate, [0] + [100] * 10 + [130] * 6, 130),
        (rules.within_fixed_windows, [59] * 10 + [60] * 10, 100),
        (rules.within_fixed_windows, [59] * 10 + [60] * 10 + [120] * 10, 170),
        (rules.no_more_than_a_quota, [5] * 10, 5),
        (rules.no_more_than_a_quota, [0] * 3 + [200] * 10, 200),
    ],
)
def test_a_bound_is_exact(rule, allowed, one_more):
    assert findings(rule, allowed) == []
    assert len(findings(rule, [*allowed, one_more])) == 1


def test_a_finding_says_what_was_allowed():
    assert findings(rules.within_the_rate, [59] * 10 + [93] * 7) == [
        "ana gets 17 requests admitted from 0:59 to 1:33, where 10 a minute allows at most 16"
    ]


@pytest.mark.parametrize(
    ("admitted", "refusal", "justified"),
    [
        ([0] * 10, 59, True),  # a log
        ([0] * 10, 65, True),  # a window that is made of small ones
        ([0] * 10 + [90] * 5, 90, True),  # a sliding counter, halfway through its window
        ([0] * 10 + [90] * 2, 90, False),
        ([0] * 10, 80, False),
        ([0] * 9, 1, True),  # one is allowed for rounding
        ([0] * 8, 1, False),
    ],
)
def test_a_refusal_needs_a_reason(admitted, refusal, justified):
    assert (findings(rules.refusals_follow_admissions, admitted, [refusal]) == []) == justified


def test_refusals_are_a_reason_only_where_a_limiter_may_count_them():
    history = [0] * 10, [*range(50, 60), 100]
    assert len(findings(rules.refusals_follow_admissions, *history)) == 1
    assert findings(rules.refusals_follow_requests, *history) == []


@pytest.mark.parametrize(
    ("admitted", "justified"), [([0] * 10, True), ([0] * 9, False), ([-200] * 10 + [0] * 9, False)]
)
def test_a_new_or_rested_user_has_a_whole_quota(admitted, justified):
    assert (findings(rules.a_whole_quota, admitted, [1]) == []) == justified
