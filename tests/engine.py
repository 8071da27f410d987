"""A stand-in for Docker's Engine API on a Unix socket. Its containers are real redis-servers."""

import json
import re
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer

from ratetraps.lab.redis.backends import local_redis


class Engine(ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path):
        super().__init__(path, Handler)
        self.url = f"unix://{path}"
        self.trouble = None  # "hung", "pull refused", "pull hung" or "start fails"
        self.has_image = True
        self.created = []  # the body of each create request; its index is the container's id
        self.containers = {}  # those not yet removed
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

    def answer(self, method, path, body):
        if self.trouble == "hung" or (self.trouble == "pull hung" and path == "/images/create"):
            self.closing.wait()
        if path == "/version":
            return 200, {"ApiVersion": "1.45"}
        if path == "/images/create":
            if self.trouble == "pull refused":
                return 500, {"message": "the registry is out of reach"}
            self.has_image = True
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
            self.ports[name] = self.containers[name].enter_context(local_redis())
            return 204, None
        ports = {"6379/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(self.ports.get(name))}]}
        state = {"Status": "running" if name in self.ports else "created"}
        return 200, {"Id": name, "State": state, "NetworkSettings": {"Ports": ports}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = re.sub(r"^/v[\d.]+|\?.*", "", self.path)
        status, reply = self.server.answer(self.command, path, json.loads(body or "null"))
        if self.server.closing.is_set():
            return
        self.send_response(status)
        self.end_headers()
        if reply:
            self.wfile.write(json.dumps(reply).encode())

    do_POST = do_DELETE = do_GET

    def log_message(self, *args):
        pass
