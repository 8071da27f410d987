import pytest
import redis

from ratetraps.lab import NoRedis
from ratetraps.lab.redis.backends import local_redis


@pytest.fixture(scope="session")
def redis_port():
    try:
        with local_redis() as port:
            yield port
    except NoRedis as reason:
        pytest.skip(str(reason))


@pytest.fixture
def admin(redis_port):
    """A stock client on a plain, empty Redis, with no lab in front of it."""
    with redis.Redis("127.0.0.1", redis_port) as client:
        client.flushall()
        yield client


@pytest.fixture
def url(admin, redis_port):
    return f"redis://127.0.0.1:{redis_port}"
