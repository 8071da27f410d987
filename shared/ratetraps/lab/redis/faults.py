"""What can be wrong with Redis, and which commands it then refuses."""

from enum import Enum

from ratetraps.lab.redis.resp import Command, Reply, name_of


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
FAILOVER = "Redis fails over, and open connections become read-only"
TRANSACTION_ABORTED = "EXECABORT Transaction discarded because of previous errors."
_WRONG_PASSWORD = "WRONGPASS invalid username-password pair or user is disabled."

# The commands that Redis 7.0 still serves in each fault. The lab refuses every other command. That
# includes reads and scripts, which a real Redis may serve in a fault that only stops writes.
_ALWAYS = {"QUIT", "RESET"}
_WHILE_BUSY = _ALWAYS | {"AUTH", "HELLO", "MULTI", "DISCARD", "WATCH", "UNWATCH"}
_WHILE_LOADING = _WHILE_BUSY | {
    *("EXEC", "SELECT", "CLIENT", "COMMAND", "CONFIG"),
    *("INFO", "ROLE", "TIME", "ECHO", "PUBLISH"),
}
_WITHOUT_WRITES = _WHILE_LOADING | {"PING", "CLUSTER", "SCRIPT"}
_SERVED = {
    Fault.OOM: _WITHOUT_WRITES,
    Fault.READONLY: _WITHOUT_WRITES,
    Fault.LOADING: _WHILE_LOADING,
    Fault.BUSY: _WHILE_BUSY,
    Fault.MISCONF: _WITHOUT_WRITES - {"PING"},
    Fault.MASTERDOWN: _WHILE_LOADING | {"CLUSTER", "SCRIPT LOAD"},
    Fault.NOREPLICAS: _WITHOUT_WRITES,
    Fault.NOAUTH: _ALWAYS,
}


def refusal(fault: Fault, command: Command, *, in_multi: bool = False) -> str | None:
    """The error that `command` gets during one of ERROR_REPLIES. None if Redis serves it."""
    name = name_of(command)
    first_two_words = b" ".join(command[:2]).decode("latin-1").upper()
    if fault is Fault.NOAUTH and (name == "AUTH" or (name == "HELLO" and _has_password(command))):
        return _WRONG_PASSWORD
    # Even a harmless command takes memory while it waits in a transaction.
    needs_memory = in_multi and name not in {*_ALWAYS, "EXEC", "DISCARD"}
    is_served = name in _SERVED[fault] or first_two_words in _SERVED[fault]
    return ERROR_REPLIES[fault] if not is_served or (fault is Fault.OOM and needs_memory) else None


def as_a_replica(command: Command, reply: Reply) -> Reply:
    """What a demoted primary says about its role, in place of a primary's `reply`."""
    if name_of(command) == "ROLE":
        return Reply.parse(
            b"*5\r\n$5\r\nslave\r\n$9\r\n127.0.0.1\r\n:1\r\n$9\r\nconnected\r\n:0\r\n"
        )
    if name_of(command) == "INFO" and isinstance(reply.value, bytes):
        text = reply.value.replace(b"role:master", b"role:slave")
        return Reply.parse(b"$%d\r\n%b\r\n" % (len(text), text))
    return reply


def _has_password(hello: Command) -> bool:
    return b"AUTH" in (word.upper() for word in hello[2:])
