"""Every promise, by its name."""

from ratetraps.promises.address import ADDRESS
from ratetraps.promises.alert import ALERT
from ratetraps.promises.all_or_none import ALL_OR_NONE
from ratetraps.promises.apart import APART
from ratetraps.promises.backoff import BACKOFF
from ratetraps.promises.basics import BASICS
from ratetraps.promises.batches import BATCHES
from ratetraps.promises.client_address import CLIENT_ADDRESS
from ratetraps.promises.cluster import CLUSTER
from ratetraps.promises.cost import COST
from ratetraps.promises.crash import CRASH
from ratetraps.promises.dark_launch import DARK_LAUNCH
from ratetraps.promises.edge import EDGE
from ratetraps.promises.expiry import EXPIRY
from ratetraps.promises.failover import FAILOVER
from ratetraps.promises.headers import HEADERS
from ratetraps.promises.idle import IDLE
from ratetraps.promises.lost_reply import LOST_REPLY
from ratetraps.promises.outage import OUTAGE
from ratetraps.promises.queue import QUEUE
from ratetraps.promises.race import RACE
from ratetraps.promises.refund import REFUND
from ratetraps.promises.reserve import RESERVE
from ratetraps.promises.restart import RESTART
from ratetraps.promises.retry_after import EXACT_RETRY_AFTER, RETRY_AFTER
from ratetraps.promises.retune import RETUNE
from ratetraps.promises.share import SHARE
from ratetraps.promises.shared import SHARED
from ratetraps.promises.skew import SKEW
from ratetraps.promises.slots import SLOTS
from ratetraps.promises.spelling import SPELLING
from ratetraps.promises.stall import STALL
from ratetraps.promises.steady import STEADY

# For any `allow(redis, user, limit, period)`. An audit checks them in this order.
PROMISES = {
    "basics": BASICS,
    "edge": EDGE,
    "race": RACE,
    "shared": SHARED,
    "outage": OUTAGE,
    "crash": CRASH,
    "expiry": EXPIRY,
    "idle": IDLE,
    "steady": STEADY,
    "share": SHARE,
    "skew": SKEW,
    "restart": RESTART,
    "stall": STALL,
    "lost-reply": LOST_REPLY,
    "cluster": CLUSTER,
    "alert": ALERT,
    "retune": RETUNE,
    "failover": FAILOVER,
}
# An audit adds these where they apply.
HTTP_PROMISES = {"retry-after": RETRY_AFTER, "headers": HEADERS, "address": ADDRESS}
# For the traps that have a signature of their own.
OWN_PROMISES = {
    "retry-after": EXACT_RETRY_AFTER,
    "all-or-none": ALL_OR_NONE,
    "slots": SLOTS,
    "queue": QUEUE,
    "reserve": RESERVE,
    "dark-launch": DARK_LAUNCH,
    "address": CLIENT_ADDRESS,
    "apart": APART,
    "cost": COST,
    "spelling": SPELLING,
    "refund": REFUND,
    "batches": BATCHES,
    "backoff": BACKOFF,
}
MODEL_TITLE = "The algorithm that you chose"  # model.py is not imported here, as no trap needs it
TITLES = {
    name: promise.title for name, promise in (PROMISES | HTTP_PROMISES | OWN_PROMISES).items()
}
TITLES["model"] = MODEL_TITLE
