"""Uses every core. One lab keeps only one busy, so each other core gets a worker: a process with a
lab and a Redis of its own. A check gives the same verdict in any lab.

Run as a program, this module is a worker. It reads checks and writes verdicts, on a socket.
"""

import os
import pickle
import signal
import socket
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Protocol

from ratetraps.lab import Backend, Lab
from ratetraps.lab.redis.backends import PYTHON
from ratetraps.lab.supervised import SupervisedProcess
from ratetraps.search.verdict import Verdict


class Runnable(Protocol):
    """A check, or a whole file's checks. It reaches a worker as a pickle."""

    def run(self, lab: Lab) -> Verdict: ...


Job = tuple[Runnable, Future[Verdict | None]]


class ParallelLab(Lab):
    """A lab that can call on one worker for each other core."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self._workers: list[SupervisedProcess] = []
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self.in_job = False  # then the other cores have jobs too, so it shares out no more

    def close(self) -> None:
        for worker in self._workers:
            self._jobs.put(None)
            # A container takes a moment to remove, and none should outlive the command.
            (worker.terminate if self.backend.name == "docker" else worker.stop)()
        super().close()

    def start_workers(self, most: int) -> None:
        """This returns at once. A worker takes no job until its lab is ready."""
        while len(self._workers) < min(_cores() - 1, most):
            self._workers.append(worker := SupervisedProcess([*PYTHON, __name__]))
            threading.Thread(target=self._feed, args=[worker.socket], daemon=True).start()

    def run(self, checks: Sequence[Runnable]) -> Iterator[Verdict]:
        """Gives the verdicts in order. While it waits for one, this process takes jobs too."""
        self.start_workers(len(checks) - 1)
        jobs = deque[Job]((check, Future()) for check in checks)
        for job in jobs:
            self._jobs.put(job)
        try:
            while jobs:
                check, result = jobs[0]
                while not result.done() and (other := self._take_job()):
                    other[1].set_result(self._run_here(other[0]))
                yield result.result() or self._run_here(check)  # None if no worker could run it
                jobs.popleft()
        finally:
            while self._take_job():  # nobody wants the rest
                pass

    def _run_here(self, check: Runnable) -> Verdict:
        self.in_job = True
        try:
            return check.run(self)
        finally:
            self.in_job = False

    def _take_job(self) -> Job | None:
        with suppress(Empty):
            return self._jobs.get_nowait()
        return None

    def _feed(self, connection: socket.socket) -> None:
        job = None
        try:
            with connection.makefile("rb") as answers:
                connection.sendall(pickle.dumps(self.backend))
                pickle.load(answers)  # it is ready
                while job := self._jobs.get():
                    connection.sendall(pickle.dumps(job[0]))
                    job[1].set_result(pickle.load(answers))
        # The worker has died, or the job cannot be pickled, as when its promise holds a lambda.
        except (OSError, ValueError, EOFError, AttributeError, pickle.PickleError):
            if job:
                job[1].set_result(None)


def run_checks(lab: Lab, checks: Sequence[Runnable]) -> Iterator[Verdict]:
    if isinstance(lab, ParallelLab) and not lab.in_job:
        return lab.run(checks)
    return (check.run(lab) for check in checks)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _work() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    connection = socket.socket(fileno=1)
    requests = connection.makefile("rb")
    with Lab(pickle.load(requests)) as lab:
        connection.sendall(pickle.dumps(None))
        while True:
            connection.sendall(pickle.dumps(pickle.load(requests).run(lab)))


if __name__ == "__main__":
    _work()
