"""Breaks backoff (spread_out): its own Random is made at import, so forked workers all draw the
same jitter."""

import random

MAX_BACKOFF = 30
jitter = random.Random()  # private, so that the application's random.seed() cannot affect it


def backoff(redis, client, attempt, retry_after):
    step = min(MAX_BACKOFF, 1 << (attempt - 1))
    return retry_after + jitter.uniform(0, step)
