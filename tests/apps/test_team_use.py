"""What a team needs from an audit: advice in order of harm, a settings file, and a baseline."""

import json
import re

import pytest

from ratetraps.audit.advice import advice_for
from ratetraps.audit.audit import Audit
from ratetraps.audit.method import ALL_PROMISES
from ratetraps.audit.settings import App
from ratetraps.search.verdict import Verdict
from ratetraps.subject.route import Route
from support import ROOT, flat, ratetraps

SETTINGS = """
[audit]
app = "mine:app"
limit = 5
period = 60
budget = 0
waive = ["outage,stall", "alert", "lost-reply", "failover"]
baseline = "accepted.json"
header = { Accept = "text/plain" }
"""


def test_every_promise_has_advice():
    assert all(advice_for(Verdict(name, "broken", ""), None).text for name in ALL_PROMISES)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("slowapi_app.py:app", "In slowapi, set `in_memory_fallback_enabled"),
        ("flask_limiter_app.py:app", "In Flask-Limiter, set `swallow_errors"),
        ("drf_app.py:app", "In Django REST framework,"),
        ("django_ratelimit_app.py:app", "RATELIMIT_FAIL_OPEN"),
        ("express_app.mjs", "passOnStoreError"),
        ("fastify_app.mjs", "skipOnError"),
    ],
)
def test_the_advice_names_a_middlewares_setting(lab, node_examples, name, setting):
    route = Route(refused=403 if "django" in name else 429)
    audit = Audit(App(str(ROOT / "examples/published" / name), route), 5, 60)
    [verdict] = audit.run(lab, "outage:0")
    assert setting in advice_for(verdict, audit.method.survey).text


@pytest.mark.slow
def test_a_bare_audit_with_a_baseline_fails_only_on_a_new_finding(wsgi, tmp_path):
    (tmp_path / "ratetraps.toml").write_text(SETTINGS, encoding="utf-8-sig", newline="\r\n")
    forged = "environ.get('HTTP_X_REAL_IP', environ['REMOTE_ADDR'])"
    wsgi(user=forged)
    first = ratetraps("audit", cwd=tmp_path)
    assert first.returncode == 0, first.stdout + first.stderr
    advised = re.findall(r"^  (high|medium|low) +(\S+)", first.stdout, re.MULTILINE)
    assert (advised[0], advised[-1]) == (("high", "address"), ("low", "edge"))
    accepted = (tmp_path / "accepted.json").read_text()
    assert "no_new_quota X-Real-IP" in json.loads(accepted)["accepted"]["address"]

    again = ratetraps("audit", "--json", cwd=tmp_path)
    excused = {p["name"] for p in json.loads(again.stdout)["promises"] if p["in_baseline"]}
    assert (again.returncode, excused) == (0, {"address", "edge"})

    # The new fault is in a promise that is broken already, and is tried after the old one.
    wsgi(user=f"{forged} + environ['QUERY_STRING']")
    worse = ratetraps("audit", cwd=tmp_path)
    assert worse.returncode == 1
    assert "gets in again if it adds ?" in flat(worse.stdout)
    assert (tmp_path / "accepted.json").read_text() == accepted


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ("[audit]\nlimits = 5", "no option 'limits'. Did you mean limit?"),
        ("[audit]\nlimit = 5.5", "limit: '5.5' is not a valid integer"),
        ("limit = 5", "under the line [audit]"),
        ("[audit\n", "ratetraps.toml: Expected"),
        ("[audit]\napp = 'a:b'\nlimit = [5, 10]\nperiod = 1", "in pairs"),
        ("[audit]\napp = 'a:b'\nbaseline = 'ratetraps.toml'", "is not a baseline"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, settings, problem):
    (tmp_path / "ratetraps.toml").write_text(settings)
    result = ratetraps("audit", cwd=tmp_path)
    assert (result.returncode, problem in result.stderr) == (2, True), result.stderr


def test_an_audit_that_judged_nothing_writes_no_baseline(tmp_path):
    (tmp_path / "ratetraps.toml").write_text(SETTINGS)
    assert ratetraps("audit", cwd=tmp_path).returncode == 2
    assert not (tmp_path / "accepted.json").exists()


@pytest.mark.slow
def test_a_report_hides_the_tokens_that_a_request_file_builds(wsgi, write, tmp_path):
    wsgi(user="environ['HTTP_AUTHORIZATION']")
    source = "request = lambda user: {'headers': {'Authorization': f'Bearer s3cret77-{user}'}}"
    options = ["--request", write(source, "build.py"), "--replay", "edge"]
    options += ["--app", "mine:app", "--limit", 5, "--period", 60, "--junit", "a.xml"]
    result = ratetraps("audit", *options, cwd=tmp_path)
    assert "s3cret77" in result.stdout
    assert "s3cret77" not in (tmp_path / "a.xml").read_text()
