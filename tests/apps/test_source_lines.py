"""A report finds the line that a request is at, and the line at which it failed."""

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.audit.settings import App
from ratetraps.subject.route import Route
from support import ROOT

LIMITS = """
    import os
    from redis.asyncio import Redis

    redis = Redis.from_url(os.environ["REDIS_URL"])

    async def allow(user):
        return await redis.incr(user) <= 3
"""
ASGI_APP = """
    from my_limits import allow

    async def app(scope, receive, send):
        if scope["type"] == "http":
            status = 200 if await allow(scope["client"][0]) else 429
            await send({"type": "http.response.start", "status": status})
            await send({"type": "http.response.body"})
"""
FLASK_APP = """
    import os
    from flask import Flask, request
    from redis import Redis

    app, redis = Flask(__name__), Redis.from_url(os.environ["REDIS_URL"])

    @app.get("/")
    def home():
        return "", 200 if redis.incr(request.remote_addr) <= 3 else 429
"""


def lines_of_commands(lab, name, limit, replay):
    audit = Audit(App(name, Route()), limit, 60)
    [verdict] = audit.run(lab, replay)
    recording = audit.method.recording(lab, verdict, replay)
    numbers = [row.number for row in verdict.trace if row.kind == "command"]
    files = (recording.files.get(number, recording.program) for number in numbers)
    return [(file, recording.lines[number]) for file, number in zip(files, numbers, strict=True)]


def test_an_asgi_apps_limiter_is_found_in_its_own_module(lab, write):
    write(LIMITS, "my_limits.py")
    found = lines_of_commands(lab, f"{write(ASGI_APP)}:app", 3, "basics:0")
    code = {(file.path.name, file.lines()[line - 1].strip()) for file, line in found}
    assert code == {("my_limits.py", "return await redis.incr(user) <= 3")}


def test_a_line_of_the_middleware_is_shown_where_none_of_the_app_runs(lab):
    found = lines_of_commands(lab, f"{ROOT / 'examples/apps/asgi.py'}:app", 10, "basics:0")
    assert {(file.path.parent.name, bool(line)) for file, line in found} == {("limiter", True)}


def test_an_exception_that_flask_catches_shows_its_type_and_line(lab, write):
    [verdict] = Audit(App(f"{write(FLASK_APP)}:app", Route()), 3, 60).run(lab, "outage")
    assert verdict.error.startswith("mine.py, line 9: redis.exceptions.ConnectionError")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("app", "error"),
    [("drf_app.py:app", "ConnectionError"), ("fastify_app.mjs", "MaxRetriesPerRequestError")],
)
def test_so_does_one_that_django_or_fastify_catches(lab, node_examples, app, error):
    app = App(f"{ROOT / 'examples/published' / app}", Route())
    [verdict] = Audit(app, 5, 60).run(lab, "outage:0")
    assert error in verdict.error
