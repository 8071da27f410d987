"""Looks for a way to break a promise. Nothing in this package knows a particular promise.

A *scenario* is a list of events: requests, pauses and accidents. The runner plays it in the lab,
and writes down its *history*. A promise's *rules* read the history, and give *findings*.

A check takes its scenarios from one stream: first the promise's named *examples*, and then
generated ones until the budget is spent. The seed is fixed, so a verdict never varies.

Start reading at promise.py, and then check.py.
"""
