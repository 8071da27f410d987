"""Every promise, by its name. To add one, put its name into one of the three tables."""

from importlib import import_module

from ratetraps.search.promise import Promise


def _promise(name: str) -> Promise:
    """The promise `lost-reply` is the variable PROMISE in lost_reply.py."""
    promise: Promise = import_module(f"ratetraps.promises.{name.replace('-', '_')}").PROMISE
    return promise


def _load(*names: str) -> dict[str, Promise]:
    return {name: _promise(name) for name in names}


# For any `allow(redis, user, limit, period)`. An audit checks them in this order.
PROMISES = _load(
    "basics",
    "edge",
    "race",
    "shared",
    "outage",
    "crash",
    "expiry",
    "idle",
    "steady",
    "share",
    "skew",
    "restart",
    "stall",
    "lost-reply",
    "cluster",
    "alert",
    "retune",
    "failover",
)
# An audit adds these where they apply.
HTTP_PROMISES = _load("retry-after", "headers", "address")
# For the traps that have a signature of their own.
OWN_PROMISES = _load(
    "all-or-none",
    "slots",
    "queue",
    "reserve",
    "dark-launch",
    "apart",
    "cost",
    "spelling",
    "refund",
    "batches",
    "backoff",
)
# Traps 19 and 25 each have their own version of a promise that an audit checks too.
OWN_PROMISES["retry-after"] = _promise("exact-retry-after")
OWN_PROMISES["address"] = _promise("client-address")

MODEL_TITLE = "The algorithm that you chose"  # model.py is not imported here, as no trap needs it
TITLES = {
    name: promise.title for name, promise in (PROMISES | HTTP_PROMISES | OWN_PROMISES).items()
}
TITLES["model"] = MODEL_TITLE
