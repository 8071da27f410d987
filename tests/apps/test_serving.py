"""An unmodified app runs in the lab's servers, and reaches nothing but the lab's Redis."""

import socket

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.audit.settings import App
from ratetraps.search.traffic import ODD_NAMES
from ratetraps.subject.route import Route, address_of, header_value

FIRST_TEST = "basics:0"


@pytest.fixture
def bystander():
    """The port of a server that nothing may connect to."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_login_route_gets_its_lifespan_method_headers_and_body(judge, write):
    path = write("""
        import contextlib, os, fastapi, redis.asyncio
        @contextlib.asynccontextmanager
        async def lifespan(app):
            yield {"redis": redis.asyncio.from_url(os.environ["CACHE"])}
        app = fastapi.FastAPI(lifespan=lifespan)
        @app.post("/login")
        async def login(request: fastapi.Request, form: dict, next: str):
            assert (form, next, request.headers["x-site"]) == ({"name": "zoë"}, "a b", "eu")
            key = request.headers["x-user"]
            pipeline = request.state.redis.pipeline().set(key, 0, ex=60, nx=True).incr(key)
            raise fastapi.HTTPException(401 if (await pipeline.execute())[1] <= 5 else 429)
    """)
    route = {"method": "post", "headers": {"X-Site": "eu"}, "body": '{"name": "zoë"}'}
    verdict = judge(
        path, FIRST_TEST, path="/login?next=a b", user_header="X-User", redis_env="CACHE", **route
    )
    assert verdict.verdict == "kept", verdict.detail
    assert "ana is admitted: 401" in [row.text for row in verdict.trace]


def test_a_lifespan_that_fails_is_reported(judge, write):
    path = write("""
        async def app(scope, receive, send):
            await send({"type": "lifespan.startup.failed", "message": "no settings"})
    """)
    assert judge(path, FIRST_TEST).detail.startswith(
        "mine.py: RuntimeError: the lifespan failed: no settings"
    )


def test_the_users_own_redis_is_never_used(judge, wsgi, write, monkeypatch, bystander):
    monkeypatch.setenv("REDIS_URL", url := f"redis://127.0.0.1:{bystander}")
    settings = write(f"REDIS_URL={url}", ".env")
    path = wsgi(top=f"import dotenv; dotenv.load_dotenv({str(settings)!r}, override=True)")
    assert judge(path, FIRST_TEST).verdict == "kept"


def test_a_node_app_may_listen_read_a_body_and_set_the_variable(
    judge, write, with_packages, bystander
):
    path = write(
        f"""
        import express from "express"; import {{ createClient }} from "redis";
        process.env.REDIS_URL = "redis://127.0.0.1:{bystander}";
        const redis = await createClient({{ url: process.env.REDIS_URL }}).connect();
        const app = express().post("/", express.json(), async ({{ ip, body }}, response) => {{
          await redis.set(ip, 0, {{ EX: body.period, NX: true }});
          response.sendStatus((await redis.incr(ip)) <= 5 ? 200 : 429);
        }});
        await new Promise((listening) => app.listen({bystander}, listening));
        export default app;
        """,
        "app.mjs",
    )
    verdict = judge(path, FIRST_TEST, method="POST", body='{"period": 60}')
    assert verdict.verdict == "kept", verdict.detail


@pytest.mark.parametrize(
    ("reach", "where"),
    [
        ("import socket; socket.create_connection(('127.0.0.1', PORT))", "127.0.0.1:"),
        ("import psycopg2; psycopg2.connect(host='127.0.0.1', port=PORT)", "PostgreSQL"),
        ("import psycopg; psycopg.connect(host='127.0.0.1', port=PORT)", "PostgreSQL"),
    ],
    ids=["socket", "psycopg2", "psycopg"],
)
def test_a_database_is_stopped_before_it_connects(judge, wsgi, bystander, reach, where):
    verdict = judge(wsgi(top=reach.replace("PORT", str(bystander))), FIRST_TEST)
    assert verdict.verdict == "unknown"
    assert verdict.detail.startswith(f"mine.py, line 2: opens a connection of its own, to {where}")
    assert "--path" in verdict.detail
    assert "--run" in verdict.detail


def test_so_is_one_that_a_node_app_reaches_for(judge, write, node_examples, bystander):
    source = f"import net from 'net'; export default () => net.connect({bystander}, '127.0.0.1')"
    detail = judge(write(source, "app.mjs"), FIRST_TEST).detail
    assert f"opens a connection of its own, to 127.0.0.1:{bystander}" in detail
    assert "--redis-env" in detail


@pytest.mark.slow
def test_an_app_that_is_stopped_only_in_an_outage_is_told_of_run_too(lab, wsgi, tmp_path):
    top = f"""
            def user(environ):
                try:
                    client.ping()
                except redis.RedisError:
                    open({str(tmp_path / "outage.log")!r}, "w")
                return environ["REMOTE_ADDR"]"""
    app = App(f"{wsgi(top=top, user='user(environ)')}:app", Route())
    verdict = next(v for v in Audit(app, 5, 60).run(lab) if v.name == "outage")
    assert verdict.verdict == "unknown"
    assert "outage.log" in verdict.detail
    assert "--run" in verdict.detail


@pytest.mark.parametrize(
    ("parts", "advice"),
    [
        ({"refusal": 403}, "add --refused 403"),
        ({"refusal": 200}, "Check --limit 5"),
        ({"user": "environ.get('HTTP_X_KEY', 'nobody')"}, "tells them apart with --user-header"),
        ({"ok": 500}, "fails while Redis works: mine.py: the app answers 500"),
        ({"ok": 429}, "even a first request to GET / gets 429"),
    ],
)
def test_an_audit_that_misses_the_limiter_names_the_likely_option(lab, wsgi, parts, advice):
    verdicts = list(Audit(App(f"{wsgi(**parts)}:app", Route()), 5, 60).run(lab))
    assert {verdict.verdict for verdict in verdicts} == {"unknown"}
    assert advice in verdicts[0].detail


@pytest.mark.parametrize(
    ("status", "option"), [(200, "--redis-env"), (404, "--path"), (405, "--method")]
)
def test_so_does_one_that_never_reaches_redis(judge, write, status, option):
    path = write(f"def app(environ, start_response): start_response('{status}', []); return []")
    detail = judge(path, "race").detail
    assert detail.startswith("no request reaches Redis")
    assert option in detail


def test_a_5xx_can_be_named_as_the_refusal(judge, wsgi):
    assert judge(wsgi(refusal=503), FIRST_TEST, refused=503).verdict == "kept"


def test_every_user_of_a_scenario_has_an_address_and_a_header_value_of_their_own():
    users = {name for pair in ODD_NAMES for name in pair} | {"zoe", "a%20b", "a\r\nb"}
    users |= {f"user{number}" for number in range(1, 70_000, 7)}
    assert len(set(map(address_of, users))) == len(set(map(header_value, users))) == len(users)
    assert all(value.isascii() and value.isprintable() for value in map(header_value, users))
