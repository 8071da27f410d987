"""Runs a shell command, and stops all that it started when standard input closes.

Only the lab holds that input open. So it closes when the lab ends for any reason, even kill -9.
A process group would not be enough, as a daemon such as `gunicorn -D` leaves its group.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

_SET_CHILD_SUBREAPER = 36  # on Linux, an orphan then becomes our child, and not that of init
_GRACE_SECONDS = 1  # between SIGTERM and SIGKILL


def _stop_at_end_of_input() -> None:
    os.read(0, 1)
    _signal_descendants(signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    while True:  # one of them may have started another meanwhile
        _signal_descendants(signal.SIGKILL)
        time.sleep(0.05)


def _signal_descendants(number: int) -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.send_signal(number)


def main(command: str) -> int:
    """It returns the command's exit status, once no process is left."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    shell = subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, start_new_session=True)
    threading.Thread(target=_stop_at_end_of_input, daemon=True).start()
    status = shell.wait()
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
