"""Looks for the faults that no hand-written scene thought of.

A *scenario* is a list of events, which a seeded generator writes (traffic.py). The lab runs it
(runner.py), and the result is a *history* of decisions. *Rules* are pure functions of a history
(rules.py). A scenario that breaks one is *shrunk* (shrink.py), and only the shrunk one is shown.
search.py puts these together. The seeds are fixed, so a verdict never varies.
"""

from ratetraps.promises.search.crowd import Crowd
from ratetraps.promises.search.events import Crash, Pause, Requests, StartServer
from ratetraps.promises.search.history import Finding, History, Outcome
from ratetraps.promises.search.runner import Runner
from ratetraps.promises.search.scenario import Ask, Event, Quota, Scenario
from ratetraps.promises.search.search import Search
from ratetraps.promises.search.traffic import Traffic

__all__ = [
    "Ask",
    "Crash",
    "Crowd",
    "Event",
    "Finding",
    "History",
    "Outcome",
    "Pause",
    "Quota",
    "Requests",
    "Runner",
    "Scenario",
    "Search",
    "StartServer",
    "Traffic",
]
