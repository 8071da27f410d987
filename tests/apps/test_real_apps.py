"""An app does more than limit requests. None of that is blamed on its limiter, or hides a fault."""

import pytest

from ratetraps.audit.advice import advice_for
from ratetraps.audit.audit import Audit
from ratetraps.audit.settings import App
from ratetraps.course.traps import find_trap
from ratetraps.search.check import SearchOptions
from ratetraps.subject.headers import told_by
from ratetraps.subject.route import Route

SOUND = find_trap("demoted_primary").fixed.read_text()
APP = """
import ipaddress, os, time
from contextlib import suppress
client = connect(os.environ["REDIS_URL"])

def network(address):
    return str(ipaddress.ip_network((address, 64 if ":" in address else 32), strict=False))

def app(environ, start_response):
    user, headers = {user}, []
    status = 200 if {decision} else 429
    {then}
    start_response(str(status), headers)
    return []
"""
BY_ADDRESS = 'network(environ["REMOTE_ADDR"])'
STACKED = 'allow(client, "s" + user, 5, 1) and allow(client, "m" + user, 10, 60)'


@pytest.fixture
def app(write):
    def app(user=BY_ADDRESS, decision="allow(client, user, 5, 60)", then="", name="mine.py"):
        return write(SOUND + APP.format(user=user, decision=decision, then=then), name)

    return app


def audited(lab, path, limit, period, replay=None, attribute="app"):
    audit = Audit(App(f"{path}:{attribute}", Route()), limit, period, options=SearchOptions(0, 100))
    return list(audit.run(lab, replay))


@pytest.mark.slow
def test_stacked_rates_give_no_invented_fault(lab, app):
    verdicts = audited(lab, app(decision=STACKED), [10, 5], [60, 1])
    assert {v.name for v in verdicts if v.verdict != "kept"} == set()


def test_a_first_burst_that_does_not_match_stops_the_audit_and_suggests_a_rate(lab, app):
    [verdict] = audited(lab, app(decision=STACKED), 10, 60, "edge")
    assert verdict.verdict == "unknown"
    assert "--limit 5 --period 1 --limit 10 --period 60" in verdict.detail
    [verdict] = audited(lab, app(decision="allow(client, user, 100, 60)"), 10, 60, "edge")
    assert "try --limit 100 --period 60" in verdict.detail


def test_a_period_may_be_a_fraction(lab, app):
    half = "client.pipeline().set(user, 0, px=500, nx=True).incr(user).execute()[1] <= 5"
    assert audited(lab, app(decision=half), 5, 0.5, "basics:0")[0].verdict == "kept"
    assert "At 5 per 0.5 s" in audited(lab, app(decision=half), 5, 0.5, "edge")[0].detail


@pytest.mark.parametrize("promise", ["expiry:0", "crash:0"])
def test_only_the_limiters_keys_are_judged(judge, app, promise):
    session = 'client.hset(f"session:{user}", "seen", 1); client.expire(f"session:{user}", 1209600)'
    assert judge(app(then=session), promise).verdict == "kept"
    forever = app(decision='client.incr(f"count:{user}") <= 5', then=session)
    assert "count:" in judge(forever, promise).detail


def test_a_slow_view_is_not_counted_against_the_deadline(judge, app):
    assert judge(app(then="time.sleep(0.6)"), "stall:0").verdict == "kept"
    only_in_a_stall = "with suppress(RedisError): client.ping(); status = -status\n"
    only_in_a_stall += "    time.sleep(0.6 + 0.6 * (status > 0)); status = abs(status)"
    assert judge(app(then=only_in_a_stall), "stall:0").verdict == "broken"


def test_an_unusual_status_in_an_outage_is_an_error(judge, app):
    gate = "try: client.ping()\n    except RedisError: status = 401"
    assert "answers 401, and not its usual 200" in judge(app(then=gate), "outage:0").detail


def test_an_app_may_reject_an_odd_name(judge, app):
    path = app('environ["HTTP_X_KEY"]', then="if not user.isalnum(): status = 400")
    assert judge(path, "basics", user_header="X-Key").verdict == "kept"


@pytest.mark.parametrize(
    ("chosen_by_the_client", "change"),
    [
        ('environ.get("HTTP_X_REAL_IP", "")', "sends X-Real-IP"),
        ('environ.get("HTTP_AUTHORIZATION", "")', "sends Authorization: Bearer"),
        ('environ.get("HTTP_COOKIE", "")', "sends Cookie"),
        ('environ["QUERY_STRING"]', "adds ?"),
        ('environ["PATH_INFO"]', "spells the path"),
    ],
)
def test_a_key_that_the_client_can_change_breaks_address(judge, app, chosen_by_the_client, change):
    assert change in judge(app(f"{BY_ADDRESS} + {chosen_by_the_client}"), "address").detail


def test_another_page_that_has_no_limit_is_not_a_way_around_it(judge, app):
    only_login = 'environ["PATH_INFO"] != "/login" or allow(client, user, 5, 60)'
    assert judge(app(decision=only_login), "address", path="/login").verdict == "kept"


def test_behind_a_proxy_two_clients_must_not_share_a_count(judge, app):
    assert "share one count" in judge(app(), "address", proxy="172.26.0.3").detail
    assert judge(app(), "basics:0", proxy="172.26.0.3").verdict == "kept"
    last_entry = 'network(environ["HTTP_X_FORWARDED_FOR"].split(", ")[-1])'
    assert judge(app(last_entry), "address", proxy="172.26.0.3").verdict == "kept"


@pytest.mark.parametrize(
    ("remaining", "reset", "rule"),
    [
        ("max(0, 5 - used)", "ttl", None),
        ("max(0, 5 - used)", "int(time.time()) + ttl", None),
        ("max(0, 5 - used)", "int(time.time() + ttl) * 1000", None),
        ("max(0, 6 - used)", "ttl", "remaining_is_not_too_high"),
        ("0", "ttl", "remaining_is_not_too_low"),
        ("max(0, 5 - used)", "ttl * 1000", "reset_is_not_too_late"),
        ("max(0, 5 - used)", "int(time.time())", "waiting_for_reset_is_enough"),
    ],
)
def test_remaining_and_reset_must_be_true(judge, wsgi, remaining, reset, rule):
    reset = reset.replace("ttl", "-(client.pttl(key) // -1000)")
    headers = f"[('X-RateLimit-Remaining', str({remaining})), ('X-RateLimit-Reset', str({reset}))]"
    verdict = judge(wsgi(top="import time", headers=headers), "headers")
    assert (verdict.finding and verdict.finding.rule) == rule, verdict.detail
    assert verdict.verdict != "unknown"


@pytest.mark.parametrize(
    "headers",
    [
        {"ratelimit-remaining": "4", "ratelimit-reset": "30"},
        {"x-rate-limit-remaining": "4", "x-rate-limit-reset": "2033-05-18T03:33:50Z"},
        {"ratelimit": "limit=10, remaining=4, reset=30"},
        {"ratelimit": '"hour";r=90;t=3000, "minute";r=4;t=30'},
    ],
)
def test_each_form_of_the_headers_is_read(headers):
    [told] = told_by({"status": 200, "headers": headers})
    assert (told.requests_left, told.seconds_to_reset(2_000_000_000)) == (4, 30)


def test_a_request_file_builds_each_users_request_on_the_labs_clock(judge, app, write):
    builder = """
        import time
        def request(user):
            return {"method": "POST", "body": {"name": user, "expires": time.time() + 60}}
    """
    login = '(form := __import__("json").load(environ["wsgi.input"]))["name"]'
    path = app(login, then='assert time.time() < form["expires"] < time.time() + 61')
    assert judge(path, "basics:0", request_file=write(builder, "build.py")).verdict == "kept"


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("x = 1", "must define request(user)"),
        ("def request(user): return 1 / 0", "raises ZeroDivisionError"),
        ("def request(user): return {'header': {}}", "'header' is none of"),
        ("def request(user): return {'headers': {'A': 'b\\r\\nC: d'}}", "control character"),
    ],
)
def test_a_bad_request_file_is_named(judge, app, write, source, problem):
    assert problem in judge(app(), "basics", request_file=write(source, "build.py")).detail


@pytest.mark.parametrize("attribute", ["make()", "make", "make('testing')"])
def test_a_factory_in_a_file_with_a_dotted_name(lab, app, attribute):
    path = app(name="shop.v2.py")
    path.write_text(f"{path.read_text()}\ndef make(settings=None): return app")
    assert audited(lab, path, 5, 60, "basics:0", attribute)[0].verdict == "kept"


def test_a_node_module_may_export_what_it_requires(judge, write, with_packages):
    write(
        """
        const redis = new (require("ioredis"))(process.env.REDIS_URL);
        module.exports = require("express")().get("/", async ({ ip }, response) => {
          await redis.set(ip, 0, "EX", 60, "NX");
          response.sendStatus((await redis.incr(ip)) <= 5 ? 200 : 429);
        });
        """,
        "lib/app.js",
    )
    verdict = judge(write('module.exports = require("./lib/app");', "shop.main.js"), "basics:0")
    assert verdict.verdict == "kept", verdict.detail


def test_an_app_that_cannot_be_imported_is_pointed_to_run(judge, wsgi):
    assert "--run" in judge(wsgi(top="os.environ['REDIS_HOST_NAME']"), "basics").detail


def test_a_log_that_counts_refusals_is_not_called_a_sliding_counter(lab):
    audit = Audit(find_trap("counted_rejections").buggy, 5, 60)
    assert audit.method.algorithm(lab) is None


def test_a_user_header_that_the_app_ignores_does_not_hide_address(judge, app):
    path = app(f'{BY_ADDRESS} + environ.get("HTTP_X_REAL_IP", "")')
    assert "sends X-Real-IP" in judge(path, "address", user_header="X-API-Key").detail


def test_a_cache_that_only_the_view_uses_is_not_judged(judge, app):
    cache = 'if status == 200: client.mget(f"cache:a:{user}", f"cache:b:{user}")'
    assert judge(app(then=cache), "cluster:0").verdict == "kept"


def test_the_advice_doubts_a_period_that_is_far_from_the_keys_life(lab, app):
    audit = Audit(App(f"{app()}:app", Route()), 5, 3)
    [verdict] = audit.run(lab, "steady")
    assert (
        "you gave 3 s, but the key lives for about 60 s"
        in advice_for(verdict, audit.method.survey).text
    )


def test_many_keys_of_one_kind_do_not_hide_another_kind(judge, app):
    own_keys = 'client.set(f"cart:{os.urandom(4).hex()}", 1); client.set(f"session:{user}", 1)'
    path = app(decision="allow(client, user, 30, 60)", then=own_keys)
    assert judge(path, "expiry:0", limit=30).verdict == "kept"
