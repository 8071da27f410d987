"""A Flask app behind the reference limiter's middleware."""

import os

from flask import Flask

from ratetraps.limiter import Limiter, TokenBucket, WSGIRateLimitMiddleware, client_address

limiter = Limiter(os.environ["REDIS_URL"], TokenBucket(10, 60))
app = Flask(__name__)
app.wsgi_app = WSGIRateLimitMiddleware(app.wsgi_app, user=client_address, rate=limiter)


@app.get("/")
def home():
    return "hello"
