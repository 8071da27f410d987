"""A stand-in for Docker's Engine API on a Unix socket. Its containers are real redis-servers."""

import json
import re
import socket
import struct
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer
from urllib.parse import parse_qsl, urlsplit

from ratetraps.lab.redis.backends import local_redis


@contextmanager
def closed_port(*options):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@contextmanager
def silent_port(*options):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@contextmanager
def late_port(*options):
    """Open the port only after 6 s, which is longer than `auto` waits."""
    with ExitStack() as running:
        reservation = running.enter_context(ExitStack())
        port = reservation.enter_context(closed_port())

        def open_port():
            reservation.close()
            running.enter_context(local_redis(*options, "--port", str(port)))

        timer = threading.Timer(6, open_port)
        timer.start()
        yield port
        timer.cancel()
        timer.join()


PORT_TROUBLE = {
    "port closed": closed_port,
    "port silent": silent_port,
    "port late": late_port,
    "port has another Redis": lambda *options: local_redis(),
}


class Engine(ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path):
        super().__init__(path, Handler)
        self.url = f"unix://{path}"
        # This may be "hung", "pull refused", "pull hung", "start fails", or a key of PORT_TROUBLE.
        self.trouble = None
        self.delays = {}  # The next request whose path ends with a key waits that many seconds.
        self.has_image = True
        self.pulled = []
        self.created = []  # These are the create requests. The index of each is its container's id.
        self.containers = {}  # Each container that is not yet removed has an ExitStack here.
        self.ports = {}
        self.changed = threading.Condition()
        self.closing = threading.Event()

    def wait_until_empty(self):
        with self.changed:
            return self.changed.wait_for(lambda: not self.containers, timeout=60)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
        for container in self.containers.values():
            container.close()

    def answer(self, method, path, query, body):
        for ending in list(self.delays):
            if path.endswith(ending):
                self.closing.wait(self.delays.pop(ending))
        if self.trouble == "hung" or (self.trouble == "pull hung" and path == "/images/create"):
            self.closing.wait()
        if path == "/version":
            return 200, {"ApiVersion": "1.45"}
        if path == "/images/create":
            if self.trouble == "pull refused":
                return 500, {"message": "the registry is out of reach"}
            self.has_image = True
            self.pulled.append(f"{query['fromImage']}:{query['tag']}")
            return 200, {"status": "done"}
        if path.startswith("/images/"):
            return (200, {"Id": "image"}) if self.has_image else (404, {"message": "No such image"})
        with self.changed:
            self.changed.notify_all()
            return self.answer_about_containers(method, path, body)

    def answer_about_containers(self, method, path, body):
        if path == "/containers/create":
            name = str(len(self.created))
            self.created.append(body)
            self.containers[name] = ExitStack()
            return 201, {"Id": name}
        _, _, name, *action = path.split("/")
        if name not in self.containers:
            return 404, {"message": "No such container"}
        if method == "DELETE":
            self.containers.pop(name).close()
            return 204, None
        if action == ["start"]:
            if self.trouble == "start fails":
                return 500, {"message": "no space left on device"}
            command = self.created[int(name)]["Cmd"]
            options = command[command.index("redis-server") + 1 :]
            start = PORT_TROUBLE.get(self.trouble, local_redis)
            self.ports[name] = self.containers[name].enter_context(start(*options))
            return 204, None
        if action == ["logs"]:
            line = b"Ready to accept connections tcp\n"
            return 200, struct.pack(">BxxxL", 1, len(line)) + line  # Stream 1 is standard output.
        ports = {"6379/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(self.ports.get(name))}]}
        state = {"Status": "running" if name in self.ports else "created"}
        return 200, {
            "Id": name,
            "State": state,
            "Config": {"Tty": False},
            "NetworkSettings": {"Ports": ports},
        }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        path, query = re.sub(r"^/v[\d.]+", "", url.path), dict(parse_qsl(url.query))
        status, reply = self.server.answer(self.command, path, query, json.loads(body or "null"))
        if self.server.closing.is_set():
            return
        self.send_response(status)
        self.end_headers()
        if reply:
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    do_POST = do_DELETE = do_GET

    def log_message(self, *args):
        pass
