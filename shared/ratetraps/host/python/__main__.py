"""The fork server: imports what every server needs once, then forks a process for each server.

The lab sends one byte for each request. `f` comes with a socket: fork a server that talks on it,
and answer with its process id. `i` is followed by a line of JSON: import those modules too.
"""

import gc
import importlib
import json
import os
import signal
import socket
import sys
from contextlib import suppress

from ratetraps.host import sandbox
from ratetraps.host.python import clocks, identity, locks, output, sockets

gc.disable()  # this process makes no garbage, and collecting slows its imports
control = socket.socket(fileno=os.dup(1))
nowhere = os.open(os.devnull, os.O_WRONLY)
os.dup2(nowhere, 1)

# Before redis-py and asyncio are imported, since they bind `sleep`, `Lock` and others by name.
locks.install()
clocks.install()
identity.install()
sockets.install()
output.install()

from ratetraps.host.python import event_loop, native, program  # noqa: E402

event_loop.install()
sandbox.restrict_this_process()
native.install()
program.warm_up()
signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no zombies
while True:
    gc.freeze()  # a collection in a fork would copy every page
    kind, descriptors, _, _ = socket.recv_fds(control, 1, 1)
    if kind == b"i":
        # Unbuffered, or it would read past the line and drop the descriptor that follows.
        for name in json.loads(control.makefile("rb", buffering=0).readline()):
            with suppress(Exception):  # the server will import it, and say what is wrong
                importlib.import_module(name)
    elif not descriptors:
        sys.exit()
    elif pid := os.fork():
        os.close(descriptors[0])
        control.sendall(b"%d\n" % pid)
    else:
        control.close()
        os.dup2(nowhere, 2)  # the lab keeps standard error only to say why this process failed
        gc.enable()
        program.serve(descriptors[0])
