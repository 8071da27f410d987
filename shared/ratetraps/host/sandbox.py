"""Has Linux refuse a server every change to a file, and every connection.

A server needs neither: its Redis socket is simulated, and it talks to the lab on a socket that is
already open. The guards in each host stop the usual calls first, with a clear message. This module
covers all that they cannot see, such as a C extension. There the call fails with "Permission
denied". The restrictions cannot be lifted, and child processes inherit them.

`python -m ratetraps.host.sandbox COMMAND...` runs another program under the same restrictions.
"""

import errno
import os
import socket
import sys
from collections.abc import Callable

# Landlock does not cover a file's mode, owner, times or attributes. It covers TCP from Linux 6.7,
# and UDP and Unix sockets only in much later versions. So seccomp refuses these system calls.
_REFUSED_CALLS = [
    *("connect", "listen", "truncate"),
    *("fchmod", "fchmodat", "fchmodat2", "fchown", "fchownat", "utimensat"),
    *("setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"),
    *("setxattrat", "removexattrat", "file_setattr"),
    "io_uring_setup",  # a ring does all of the above with no system call
]
_REFUSED_ON_X86 = ["chmod", "chown", "lchown", "utime", "utimes", "futimesat"]
_SOCKET_TYPE_BITS = 0xF  # the other bits of that argument are flags


def restrict_this_process() -> None:
    """Call this before any thread is started. It applies all that the kernel offers."""
    if sys.platform == "linux":
        _apply_landlock()
        _apply_seccomp()


def _apply_landlock() -> None:
    import landlockpy
    from landlockpy import AccessFS, Ruleset, Scope

    if not _offers(landlockpy.supported):
        return
    # A ruleset denies every right that it knows of, unless a rule gives the right back.
    with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        reading = AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.EXECUTE
        rules.allow_path("/", reading)
        rules.allow_path(os.devnull, AccessFS.WRITE_FILE | AccessFS.TRUNCATE)
        rules.restrict()


def _apply_seccomp() -> None:
    import seccompy
    from seccompy import ArgCmp, CmpOp

    if not _offers(lambda: seccompy.arch() and seccompy.supported()):
        return
    rules = seccompy.Filter()
    for name in _REFUSED_CALLS + (_REFUSED_ON_X86 if seccompy.arch() == "x86_64" else []):
        rules.errno(name, errno.EACCES)
    # A datagram can be sent with no connection, so its socket is refused.
    is_datagram = ArgCmp(1, CmpOp.MASKED_EQ, socket.SOCK_DGRAM, mask=_SOCKET_TYPE_BITS)
    for family in (socket.AF_INET, socket.AF_INET6, socket.AF_UNIX):
        rules.errno("socket", errno.EACCES, args=[ArgCmp(0, CmpOp.EQ, family), is_datagram])
    rules.load()


def _offers(is_supported: Callable[[], object]) -> bool:
    """A container may refuse even the question, and an unknown processor raises an error too."""
    try:
        return bool(is_supported())
    except OSError:
        return False


if __name__ == "__main__":
    restrict_this_process()
    os.execv(sys.argv[1], sys.argv[1:])
