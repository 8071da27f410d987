"""Why the lab sometimes has no verdict. Each message is written for the learner."""


class CannotJudge(Exception):
    """The program, or this machine, did something that rules out a verdict."""


class NoRedis(CannotJudge):
    """A backend could not start its Redis."""


class DoesNotLoad(CannotJudge):
    """The file, or its `connect`, raised an exception."""


class Runaway(CannotJudge):
    """A watchdog stopped the program, which took real seconds."""


class Unanswered(CannotJudge):
    """A request waits, retries or sends without end."""


class CatchingUp(CannotJudge):
    """Background work did not end after a long wait. A loop may be making up for missed ticks."""


class ProtocolError(CannotJudge):
    """A server sent a message that docs/protocol.md does not specify."""
