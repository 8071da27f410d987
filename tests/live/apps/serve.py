"""Serves a limiter's file over HTTP, with the user in X-User: python serve.py FILE LIMIT PERIOD"""

import os
import runpy
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import redis

sys.path.append(str(Path(sys.argv[1]).parent))
limiter, limit, period = runpy.run_path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
host, port = os.environ["REDIS_HOST"], int(os.environ["REDIS_PORT"])
connect = limiter.get("connect", lambda url: redis.Redis(host, port))
client = connect(os.environ["REDIS_URL"])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            status = 200 if limiter["allow"](client, self.headers["X-User"], limit, period) else 429
        except redis.RedisError as error:
            print(repr(error), flush=True)
            status = 500
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
