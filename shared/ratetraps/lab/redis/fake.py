"""Serves fakeredis over TCP, in a process of its own so that an endless script can be killed."""

from fakeredis import TcpFakeServer

if __name__ == "__main__":
    server = TcpFakeServer(("127.0.0.1", 0))
    print("port", server.server_address[1], flush=True)
    server.serve_forever()
