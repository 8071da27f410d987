"""Real processes and a real Redis, with the order, the time and the faults under control.

The lab knows nothing of rate limits. Start reading at lab.py.
"""

from ratetraps.lab.errors import CannotJudge, CatchingUp, DoesNotLoad, NoRedis, Runaway, Unanswered
from ratetraps.lab.lab import Lab
from ratetraps.lab.redis.backends import BACKENDS, Backend, choose_backend
from ratetraps.lab.redis.faults import Fault
from ratetraps.lab.redis.store import Key
from ratetraps.lab.servers.call import Call
from ratetraps.lab.servers.processes import Program
from ratetraps.lab.servers.server import Server

__all__ = [
    "BACKENDS",
    "Backend",
    "Call",
    "CannotJudge",
    "CatchingUp",
    "DoesNotLoad",
    "Fault",
    "Key",
    "Lab",
    "NoRedis",
    "Program",
    "Runaway",
    "Server",
    "Unanswered",
    "choose_backend",
]
