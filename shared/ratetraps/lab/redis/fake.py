"""Serves fakeredis over TCP, in a process of its own so that an endless script can be killed."""

import socket
from typing import Any

import hiredis
from fakeredis import TcpFakeServer

from ratetraps.lab.redis.options import new_password


class ServerWithPassword(TcpFakeServer):
    """fakeredis serves a client that never sends AUTH. Here AUTH must be the first command."""

    password = new_password()

    def finish_request(self, request: Any, client_address: Any) -> None:
        # Otherwise the second reply to two pipelined commands waits 40 ms for an acknowledgement.
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sign_in = hiredis.pack_command(("AUTH", self.password))  # type: ignore[arg-type]
        if request.recv(4096) == sign_in:
            request.sendall(b"+OK\r\n")
            super().finish_request(request, client_address)
        else:
            request.sendall(b"-NOAUTH Authentication required.\r\n")


if __name__ == "__main__":
    server = ServerWithPassword(("127.0.0.1", 0))
    print("listening", server.server_address[1], server.password, flush=True)
    server.serve_forever()
