"""Child processes that cannot outlive the lab, even when the lab is killed outright."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence

# This script starts a background shell and then becomes the program. The background shell reads a
# pipe that only the lab holds open. When the lab ends for any reason, the pipe closes, and the
# shell kills the process group, which holds the program and everything that it forked.
_SHELL = 'exec 3<&0 </dev/null; (exec >&- 2>&-; read _ <&3; kill -9 0) & exec "$@" 3<&-'
_CLEAN_UP_SECONDS = 30


class SupervisedProcess:
    """A running program. Its standard output is a two-way socket, and `socket` is our end."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        self.socket, theirs = socket.socketpair()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _SHELL, "ratetraps", *command],
                stdin=subprocess.PIPE,
                stdout=theirs.fileno(),
                stderr=self._stderr,
                env={**os.environ, **(env or {})},
                start_new_session=True,
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    def last_error(self) -> str:
        """The end of its standard error, on one line and without the frames of a stack trace."""
        self._stderr.seek(0)
        lines = self._stderr.read().decode(errors="replace").splitlines()
        messages = [line for line in lines if line[:1].strip() and not line.startswith("Traceback")]
        return " ".join(messages[-3:])

    def terminate(self) -> None:
        """Let it clean up before it is stopped."""
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_CLEAN_UP_SECONDS)
        self.stop()

    def stop(self) -> None:
        self._stderr.close()
        with self._process, self.socket, contextlib.suppress(ProcessLookupError, PermissionError):
            if self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
