"""From a broken promise to the trap whose lesson teaches its cause."""

from ratetraps.course.traps import Trap, all_traps, find_trap
from ratetraps.search.verdict import Verdict

REDIS_FAILS = {"outage", "stall", "lost-reply", "alert", "failover"}
# The kinds of cause are from search/causes.py.
_BY_CAUSE = {
    "lost script": "lost_script",
    "expired early": "early_expiry",
    "interleaved": "double_spend",
    "same member": "same_instant",
    "failed closed": "fail_closed",
    "gave up": "hot_key",
    "sent twice": "double_charge",
    "no TTL": "incr_expire_gap",
    "shared key": "shared_key",
    "TTL renewed": "renewed_expiry",
    "refusals counted": "counted_rejections",
}
# Where several traps teach a promise, the broken rule decides between them.
_BY_RULE = {
    ("outage", "every_request_is_answered"): "slow_redis",
    ("race", "a_whole_quota"): "hot_key",
    ("race", "refusals_follow_admissions"): "hot_key",
    ("race", "waits_are_short"): "hot_key",
    ("race", "every_request_is_answered"): "hot_key",
}


def lessons_for(verdict: Verdict) -> list[Trap]:
    """The trap that matches how a promise was broken, or else all that teach the promise."""
    if name := _best_match(verdict):
        return [find_trap(name)]
    if verdict.error and verdict.name != "restart":
        return []  # an exception while Redis works is a plain bug
    if verdict.name == "basics" and verdict.finding:
        return []  # its one trap is about one cause, which was not seen
    return [trap for trap in all_traps() if trap.promise == verdict.name]


def _best_match(verdict: Verdict) -> str | None:
    if not (found := verdict.finding):
        return None
    if verdict.error:
        steps = found.outcome.steps if found.outcome else []
        if any(str(step.reply).startswith("NOSCRIPT") for step in steps[-1:]):
            return "lost_script"
        return "fail_closed" if verdict.name in REDIS_FAILS else None
    if verdict.name == "failover":
        return "demoted_primary"
    if verdict.cause in _BY_CAUSE:
        return _BY_CAUSE[verdict.cause]
    if verdict.name == "stall" or found.rule == "answers_in_time":
        return "blocked_loop" if found.outcome and found.outcome.in_crowd else "slow_redis"
    otherwise = "double_spend" if verdict.name == "race" else None
    return _BY_RULE.get((verdict.name, found.rule), otherwise)
