"""The warm parent: imports what every server needs, then forks one for each channel it is sent."""

import gc
import importlib
import json
import os
import signal
import socket
import sys
from contextlib import suppress

from ratetraps.host.python import clocks, output, sockets

gc.disable()  # this process makes no garbage, and collecting slows its imports
control = socket.socket(fileno=os.dup(1))
os.dup2(2, 1)  # to /dev/null

# Before redis-py is imported, since it binds `sleep` and others by name.
clocks.install()
sockets.install()
output.install()

from ratetraps.host.python import program  # noqa: E402

program.warm_up()
signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no zombies
while True:
    gc.freeze()  # a collection in a fork would copy every page
    kind, channels, _, _ = socket.recv_fds(control, 1, 1)
    if kind == b"i":
        # Unbuffered, or it would read past the line and drop the descriptor that follows.
        for name in json.loads(control.makefile("rb", buffering=0).readline()):
            with suppress(Exception):  # the server will import it, and say what is wrong
                importlib.import_module(name)
    elif not channels:
        sys.exit()
    elif os.fork() == 0:
        control.close()
        gc.enable()
        program.serve(channels[0])
    else:
        os.close(channels[0])
