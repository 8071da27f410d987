"""The rules that judge a history, as tables: the times of admissions, and then of one refusal."""

import pytest

from ratetraps.lab import Fault, Key
from ratetraps.lab.redis.proxy import Step
from ratetraps.promises import Rate, rules
from ratetraps.promises.alert import each_outage_is_reported
from ratetraps.promises.batches import HUNDRED, half_the_limit_is_safe
from ratetraps.promises.cluster import users_are_spread
from ratetraps.promises.dark_launch import Dark, one_warning_names_the_user
from ratetraps.promises.outage import answers_in_time
from ratetraps.search.history import History, Outage, Outcome
from ratetraps.search.request import Request


def findings(rule, admitted, refused=(), rate=Rate(10, 60)):  # noqa: B008
    answers = sorted([*((time, False) for time in admitted), *((time, True) for time in refused)])
    outcomes = [
        Outcome(Request(rate=rate), time, time, not is_refused, is_refused, call=number)
        for number, (time, is_refused) in enumerate(answers)
    ]
    return [str(finding) for finding in rule(History(outcomes))]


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
        "17 requests were admitted within 34 s, from 0:59 to 1:33. "
        "At 10 a minute, at most 16 may be admitted in that time."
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


def spending(*requests):
    """Each request is its cost, and whether it is admitted. All come at 0:00, at 10 a minute."""
    return History(
        [
            Outcome(Request(cost=cost), 0, 0, admitted, not admitted, call=number)
            for number, (cost, admitted) in enumerate(requests)
        ]
    )


@pytest.mark.parametrize(
    ("requests", "broken"),
    [
        ([(8, True), (5, False), (2, True)], []),
        ([(8, True), (3, True)], ["no_more_than_a_quota"]),
        ([(21, True)], ["no_more_than_a_quota", "within_fixed_windows"]),
        ([(8, True), (2, False)], ["a_whole_quota"]),
        ([(4, True), (2, False)], ["a_whole_quota", "refusals_follow_requests"]),
    ],
)
def test_a_request_counts_as_its_cost(requests, broken):
    history = spending(*requests)
    assert [rule.__name__ for rule in rules.WINDOW_RULES if any(rule(history))] == broken


def test_a_finding_is_data():
    [found] = rules.no_more_than_a_quota(spending((8, True), (1, True), (3, True)))
    assert (found.outcome.call, found.facts["admitted"], found.facts["most"]) == (2, 12, 10)
    assert [outcome.call for outcome in found.related] == [0, 1, 2]


def test_a_name_with_braces_stays_text():
    refusal = Outcome(Request("{rate}"), 0, 0, False, True)
    [found] = rules.a_whole_quota(History([refusal]))
    assert 'but "{rate}" had used' in str(found)


@pytest.mark.parametrize("was_connected", [True, False])
def test_only_a_server_that_was_connected_gets_two_deadlines(was_connected):
    slow = Outcome(
        Request(), 1, 1.8, True, False, fault=Fault.UNREACHABLE, was_connected=was_connected
    )
    # The next outage begins in the same moment in which the request ends.
    outages = [Outage(Fault.UNREACHABLE, 1, 1.8), Outage(Fault.UNREACHABLE, 1.8, 9)]
    assert any(answers_in_time(History([slow], outages))) != was_connected


@pytest.mark.parametrize("redis_worked_between", [True, False])
def test_an_outage_is_a_new_one_only_if_a_request_saw_redis_work(redis_worked_between):
    def request(time, fault=Fault.GONE, warnings=()):
        return Outcome(
            Request(), time, time, True, False, warnings=[*warnings], fault=fault, call=time
        )

    between = [request(1000, fault=None)] * redis_worked_between
    later = [request(time) for time in range(3000, 3070, 5)]
    history = History([request(1, warnings=["down"]), *between, *later])
    assert any(each_outage_is_reported(history)) == redis_worked_between


@pytest.mark.parametrize("call", [1, 2])
def test_two_warnings_for_a_single_request_are_not_shared_with_the_crowd_after_it(call):
    single = Outcome(Dark(), 0, 0, True, False, warnings=["ana", "ana"], call=call)
    crowd = [Outcome(Dark(), 1, 1, True, False, call=call + n, in_crowd=True) for n in (1, 2)]
    [found] = one_warning_names_the_user(History([single, *crowd]))
    assert found.outcome.call == call


@pytest.mark.parametrize(
    ("spent", "new_batches", "justified"),
    [(50, 0, True), (49, 0, False), (4, 6, True), (10, 4, True), (9, 4, False)],
)
def test_a_batch_of_the_last_second_counts_as_ten_used_tokens(spent, new_batches, justified):
    earlier = [Outcome(HUNDRED, 0, 0, True, False)] * spent
    batches = [Outcome(HUNDRED, 30, 30, True, False, steps=["EVAL"])] * new_batches
    history = History([*earlier, *batches, Outcome(HUNDRED, 30.5, 30.5, False, True)])
    assert any(half_the_limit_is_safe(history)) != justified


@pytest.mark.parametrize(("keys_left", "spread"), [(30, False), (2, True)])
def test_stored_keys_decide_the_spread_unless_most_have_expired(keys_left, spread):
    def request(number):
        step = Step([b"GET", b"user%d" % number], None, [], [], False)
        return Outcome(Request(f"user{number}"), 0, 0, True, False, steps=[step])

    stored = [Key(name=b"{all}%d" % n, deadline=1, content=[]) for n in range(keys_left)]
    history = History([request(number) for number in range(30)], snapshots=[stored])
    assert any(users_are_spread(history)) != spread
