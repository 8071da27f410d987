"""What a limiter must do. Each promise judges behaviour only, and accepts any sound algorithm."""

from ratetraps.promises.broken import Broken, expect
from ratetraps.promises.cleanup import crash, expiry
from ratetraps.promises.cluster import cluster
from ratetraps.promises.counting import basics, edge
from ratetraps.promises.decision import Decision
from ratetraps.promises.driver import Adapter, Request, ServerDriver
from ratetraps.promises.failure import alert, lost_reply, outage, restart, stall
from ratetraps.promises.fleet import shared, skew
from ratetraps.promises.judge import Promise, Verdict, exit_status, judge
from ratetraps.promises.pacing import idle, share, steady
from ratetraps.promises.race import race
from ratetraps.promises.rate import Rate
from ratetraps.promises.subject import Source, Subject

PROMISES: dict[str, Promise] = {
    "basics": basics,
    "edge": edge,
    "race": race,
    "shared": shared,
    "outage": outage,
    "crash": crash,
    "expiry": expiry,
    "idle": idle,
    "steady": steady,
    "share": share,
    "skew": skew,
    "restart": restart,
    "stall": stall,
    "lost-reply": lost_reply,
    "cluster": cluster,
    "alert": alert,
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
    "judge",
]
