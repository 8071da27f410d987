"""The reference limiter beside its peers, interleaved in one run on one local Redis.

    python tests/benchmarks/limiter.py [ROUNDS]

Exits 1 if it misses a target. Every request is admitted, so every decision writes.
"""

import asyncio
import statistics
import sys
import time
from datetime import timedelta

import limits
import limits.aio.storage
import limits.aio.strategies
import redis
import throttled

from ratetraps.lab.redis.backends import local_redis
from ratetraps.limiter import (
    AsyncLimiter,
    Limiter,
    RateLimitMiddleware,
    TokenBucket,
    WSGIRateLimitMiddleware,
)

LIMIT, PERIOD = 10_000, 3600
ROUNDS, TASKS = int(sys.argv[1]) if sys.argv[1:] else 25, 64
USERS = [f"user{number:06}" for number in range(100_000)]
STRATEGIES = ["FixedWindow", "MovingWindow", "SlidingWindowCounter"]
THROTTLED = ["token_bucket", "gcra", "leaking_bucket", "fixed_window", "sliding_window"]
PEER_BUCKETS = [f"throttled-py {name}" for name in THROTTLED[:3]]
OURS, FLOOR, PEER = "ratetraps TokenBucket", "bare INCR", "that peer"


def contenders(url, awaited):
    rule, item = TokenBucket(LIMIT, PERIOD), limits.RateLimitItemPerHour(LIMIT)
    quota = throttled.per_duration(timedelta(seconds=PERIOD), LIMIT)
    if awaited:
        storage = limits.aio.storage.RedisStorage(f"async+{url}", implementation="redispy")
        ours, client = AsyncLimiter, redis.asyncio.Redis
        strategies, library = limits.aio.strategies, throttled.asyncio
    else:
        storage = limits.storage.RedisStorage(url)
        ours, client, strategies, library = Limiter, redis.Redis, limits.strategies, throttled
    found = {OURS: ours(url, rule, fail_open=False).hit, FLOOR: client.from_url(url).incr}
    for name in STRATEGIES:
        hit = getattr(strategies, f"{name}RateLimiter")(storage).hit
        found[f"limits {name}"] = lambda user, hit=hit: hit(item, user)
    for name in THROTTLED:
        store = library.RedisStore(server=url)
        found[f"throttled-py {name}"] = library.Throttled(
            using=name, quota=quota, store=store
        ).limit
    return found


def one_by_one(hit, users):
    latencies = []
    for user in users:
        began = time.perf_counter()
        assert hit(user)
        latencies.append(time.perf_counter() - began)
    return latencies


async def in_tasks(hit, users):
    latencies = []

    async def task(share):
        for user in share:
            began = time.perf_counter()
            assert await hit(user)
            latencies.append(time.perf_counter() - began)

    await asyncio.gather(*(task(users[first::TASKS]) for first in range(TASKS)))
    return latencies


def race(admin, title, hits, drive, users):
    """Gives each contender's decisions per second in each round."""
    rates, latencies = {name: [] for name in hits}, {name: [] for name in hits}
    for warm in [False] + [True] * ROUNDS:
        for name, hit in hits.items():
            admin.flushall()
            began = time.perf_counter()
            took = drive(hit, users)
            if warm:
                rates[name].append(len(users) / (time.perf_counter() - began))
                latencies[name] += took
    print(f"\n{title:<34}per second   p50 us   p99 us")
    for name in hits:
        cuts = statistics.quantiles(latencies[name], n=100)
        rate = statistics.median(rates[name])
        print(f"{name:<34}{rate:10,.0f}{cuts[49] * 1e6:9.0f}{cuts[98] * 1e6:9.0f}")
    return rates


def fastest(rates, peers):
    return max(peers, key=lambda name: statistics.median(rates[name]))


def beats(rates, peers, target=0):
    """Rounds are short and compared one by one, so that a busy moment slows both sides."""
    best = fastest(rates, peers)
    ratio = statistics.median(
        ours / its for ours, its in zip(rates[OURS], rates[best], strict=True)
    )
    print(f"= {ratio:.2f} x {best}" + (f" (target {target})" if target else ""))
    return ratio >= target


def behind_wsgi_middleware(url, peer):
    """As below, for one thread."""

    def app(environ, start_response):
        sum(range(20_000))
        start_response("200 OK", [])

    def with_peer(environ, start_response):
        peer(environ["user"])
        app(environ, start_response)

    def client(stack):
        def request(user):
            statuses = []
            stack({"REQUEST_METHOD": "GET", "user": user}, lambda s, *_: statuses.append(s))
            return statuses == ["200 OK"]

        return request

    rate = Limiter(url, TokenBucket(LIMIT, PERIOD), fail_open=False)
    ours = WSGIRateLimitMiddleware(app, user=lambda environ: environ["user"], rate=rate)
    return {OURS: client(ours), PEER: client(with_peer), "no limiter": client(app)}


def behind_asgi_middleware(url, peer):
    """An ASGI request with some work in it: ours through the middleware, a peer called inline."""

    async def app(scope, receive, send):
        sum(range(20_000))
        await send({"type": "http.response.start", "status": 200})

    async def with_peer(scope, receive, send):
        await peer(scope["user"])
        await app(scope, receive, send)

    def client(stack):
        async def request(user):
            statuses = []

            async def send(message):
                statuses.append(message.get("status"))

            await stack({"type": "http", "method": "GET", "user": user}, None, send)
            return statuses == [200]

        return request

    rate = AsyncLimiter(url, TokenBucket(LIMIT, PERIOD), fail_open=False)
    ours = RateLimitMiddleware(app, user=lambda scope: scope["user"], rate=rate)
    return {OURS: client(ours), PEER: client(with_peer), "no limiter": client(app)}


def bytes_per_user(admin, hit):
    admin.flushall()
    one_by_one(hit, [USERS[0]] * 2)
    return sum(admin.memory_usage(key) for key in admin.scan_iter())


def at_scale(admin, url):
    """A slow rule, so that no key expires while the users are counted."""
    hit = Limiter(url, TokenBucket(100, 86400), fail_open=False).hit
    costs = {10_000: [], 100_000: []}
    for _ in range(3):
        for count, samples in costs.items():
            admin.flushall()
            one_by_one(hit, USERS[:count])
            assert admin.dbsize() == count
            samples += one_by_one(hit, USERS[: count : count // 10_000])
    print()
    for count, samples in costs.items():
        print(f"with {count:,} users: {statistics.median(samples) * 1e6:.1f} us a decision")


def main(url, loop):
    admin, blocking, awaited = (
        redis.Redis.from_url(url),
        contenders(url, False),
        contenders(url, True),
    )
    peers = [name for name in blocking if name not in (OURS, FLOOR)]

    def drive(hit, users):
        return loop.run_until_complete(in_tasks(hit, users))

    rates = race(admin, "one thread", blocking, one_by_one, USERS[:500])
    met = [beats(rates, PEER_BUCKETS, 1.7)]
    stacks = behind_wsgi_middleware(url, blocking[fastest(rates, PEER_BUCKETS)])
    beats(race(admin, "WSGI, with work in each request", stacks, one_by_one, USERS[:200]), [PEER])

    rates = race(admin, f"{TASKS} asyncio tasks", awaited, drive, USERS[:1024])
    met.append(beats(rates, peers, 5))
    stacks = behind_asgi_middleware(url, awaited[fastest(rates, peers)])
    beats(race(admin, "ASGI, with work in each request", stacks, drive, USERS[:256]), [PEER])

    sizes = {name: bytes_per_user(admin, blocking[name]) for name in [OURS, *PEER_BUCKETS]}
    print("\nbytes for one user:", ", ".join(f"{name} {size}" for name, size in sizes.items()))
    met.append(sizes[OURS] <= min(sizes.values()))

    before = admin.info("stats")["total_reads_processed"]
    one_by_one(blocking[OURS], USERS[:1000])
    trips = (admin.info("stats")["total_reads_processed"] - before - 1) / 1000
    print(f"round trips for one decision: {trips:g}")
    at_scale(admin, url)
    return all(met) and trips == 1


if __name__ == "__main__":
    with local_redis() as port:
        # The loop is left open, since the peers have no way to close their connections.
        sys.exit(not main(f"redis://127.0.0.1:{port}", asyncio.new_event_loop()))
