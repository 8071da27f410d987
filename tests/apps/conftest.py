import pytest

from ratetraps.audit.audit import Audit
from ratetraps.audit.settings import App
from ratetraps.subject.route import Route


@pytest.fixture
def judge(lab):
    """Gives an app's verdict for one promise or scenario. The app is named `app` in its file."""

    def judge(file, replay, *, limit=5, redis_env="REDIS_URL", **route):
        name = f"{file}:app" if file.suffix == ".py" else str(file)
        [verdict] = Audit(App(name, Route(**route), redis_env), limit, 60).run(lab, replay)
        return verdict

    return judge


@pytest.fixture
def with_packages(tmp_path, node_examples):
    (tmp_path / "node_modules").symlink_to(node_examples / "node_modules")


@pytest.fixture
def wsgi(write):
    """Writes a small WSGI app with a fixed window of 5, from the parts that a test changes."""

    def wsgi(top="", user="environ['REMOTE_ADDR']", ok="200", refusal="429", headers="[]"):
        return write(
            f"""
            import os, redis
            {top}
            client = redis.from_url(os.environ["REDIS_URL"])
            def app(environ, start_response):
                key = {user}
                used = client.pipeline().set(key, 0, ex=60, nx=True).incr(key).execute()[1]
                start_response(str({ok} if used <= 5 else {refusal}), {headers})
                return []
            """
        )

    return wsgi
