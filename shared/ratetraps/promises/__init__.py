"""What a limiter must do. Each promise judges behaviour only, and accepts any sound algorithm."""

from ratetraps.promises.alert import ALERT
from ratetraps.promises.basics import BASICS
from ratetraps.promises.broken import Broken, expect
from ratetraps.promises.cluster import CLUSTER
from ratetraps.promises.crash import CRASH
from ratetraps.promises.decision import Decision
from ratetraps.promises.driver import Adapter, Request, ServerDriver
from ratetraps.promises.edge import EDGE
from ratetraps.promises.expiry import EXPIRY
from ratetraps.promises.fleet import SHARED, SKEW
from ratetraps.promises.idle import IDLE
from ratetraps.promises.lost_reply import LOST_REPLY
from ratetraps.promises.outage import OUTAGE, STALL
from ratetraps.promises.promise import Promise
from ratetraps.promises.race import RACE
from ratetraps.promises.rate import Rate
from ratetraps.promises.restart import RESTART
from ratetraps.promises.retune import RETUNE
from ratetraps.promises.share import SHARE
from ratetraps.promises.steady import STEADY
from ratetraps.promises.subject import Source, Subject
from ratetraps.promises.verdict import Verdict, exit_status

PROMISES: dict[str, Promise] = {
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
}

__all__ = [
    "PROMISES",
    "Adapter",
    "Broken",
    "Decision",
    "Promise",
    "Rate",
    "Request",
    "ServerDriver",
    "Source",
    "Subject",
    "Verdict",
    "exit_status",
    "expect",
]
