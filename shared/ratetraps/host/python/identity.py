"""Gives each server its own host name, process id and random numbers, which can be repeated."""

import os
import random
import socket
from collections.abc import Callable
from typing import Any

_entropy = random.Random(0)
_machine = ""
_fork_hooks: list[Callable[[], object]] = []


def install() -> None:
    os.urandom = random._urandom = _entropy.randbytes  # type: ignore[attr-defined]
    seed = random.Random.seed

    def seed_from_entropy(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, _entropy.random() if a is None else a, version)

    random.Random.seed = seed_from_entropy  # type: ignore[method-assign]
    random.seed = random._inst.seed
    # The size of a default thread pool follows from these, and a verdict must not.
    os.cpu_count = os.process_cpu_count = lambda: 2  # type: ignore[attr-defined,unused-ignore]
    os.sched_getaffinity = lambda _: {0, 1}  # type: ignore[attr-defined,unused-ignore]
    socket.gethostname = lambda: f"server-{_machine.lower()}"


def become(name: str, seed: str) -> None:
    """Be a new process on a machine of its own."""
    global _machine
    _machine = name
    _fork_hooks.clear()
    os.register_at_fork = _register_at_fork
    _new_process(name, seed)


def become_fork(name: str, seed: str) -> None:
    """Change what a fork changes. The file's own objects, such as an id that it drew, stay."""
    _new_process(name, seed)
    for hook in _fork_hooks:
        hook()


def random_state() -> object:
    return _entropy.getstate(), random.getstate()


def salted_hash(value: object) -> int:
    """`hash` for the file under test. Real servers hash strings differently from each other, but
    the lab's are all forks of one process."""
    return hash((_machine, value)) if _holds_text(value) else hash(value)


def _holds_text(value: object) -> bool:
    if isinstance(value, tuple | frozenset):
        return any(map(_holds_text, value))
    return isinstance(value, str | bytes)


def _new_process(name: str, seed: str) -> None:
    _entropy.seed(seed + name)
    random.seed()
    os.getpid = lambda: 1000 + ord(name[0])


def _register_at_fork(*, after_in_child: Callable[[], object] | None = None, **_: object) -> None:
    if after_in_child:
        _fork_hooks.append(after_in_child)
