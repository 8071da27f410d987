"""What can be wrong with Redis."""

from enum import Enum


class Fault(Enum):
    """The value is how a timeline says it: "Redis is down"."""

    GONE = "is down"
    STALLED = "stops answering"
    UNREACHABLE = "is unreachable"  # as when a firewall drops packets: even connecting hangs
    OOM = "is out of memory"
    READONLY = "is a read-only replica"
    LOADING = "is loading its data"
    BUSY = "is busy with a script"
    MISCONF = "cannot save to disk"
    MASTERDOWN = "has lost its primary"
    NOREPLICAS = "has too few replicas"
    NOAUTH = "has a new password"

    @property
    def is_silent(self) -> bool:
        return self in (Fault.STALLED, Fault.UNREACHABLE)


# The faults in which Redis answers with an error. Clients go by the first word.
ERROR_REPLIES = {
    Fault.OOM: "OOM command not allowed when used memory > 'maxmemory'.",
    Fault.READONLY: "READONLY You can't write against a read only replica.",
    Fault.LOADING: "LOADING Redis is loading the dataset in memory",
    Fault.BUSY: "BUSY Redis is busy running a script.",
    Fault.MISCONF: "MISCONF Redis is unable to persist to disk.",
    Fault.MASTERDOWN: "MASTERDOWN Link with MASTER is down.",
    Fault.NOREPLICAS: "NOREPLICAS Not enough good replicas to write.",
    Fault.NOAUTH: "NOAUTH Authentication required.",
}
# In the others, a health check passes although commands fail.
FAILS_PING = {Fault.LOADING, Fault.BUSY, Fault.MISCONF, Fault.MASTERDOWN, Fault.NOAUTH}
