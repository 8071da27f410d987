"""The messages between the lab and a server. docs/protocol.md specifies each of them.

The two sides take turns, with one line of JSON each. The lab sends a `Turn`. The server runs until
everything in it is waiting, and answers with a `Report`. Times are whole microseconds, and bytes
travel as Latin-1 text.
"""

import io
import json
import pickle
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

SECOND = 1_000_000
ADDRESS = ("127.0.0.1", 1)  # what a server connects to. No Redis listens there for real
# Characters in one log message or error. It only protects the memory, and is far more than a report
# shows: a report must see the whole of a secret to hide it.
MAX_TEXT = 50_000

MODULE_NAME = "__limiter__"  # of the Python file under test, inside a server

Level = Literal["debug", "info", "warning", "error"]


# What an app's `request` function takes and returns


class HttpRequest(TypedDict):
    method: str
    target: str
    headers: dict[str, str]
    body: str
    address: str
    port: int
    refused: int


class HttpResponse(TypedDict):
    status: int
    headers: dict[str, str]


# From the lab to a server


class App(TypedDict):
    name: str
    folder: str
    redis_env: str


class Load(TypedDict):
    type: Literal["load"]
    call: int
    path: str
    source: str
    entry_points: list[str]
    url: str
    server: str
    parent: str | None
    seed: str
    app: App | None


class Call(TypedDict):
    type: Literal["call"]
    call: int
    function: str
    args: list[Any]
    exact: NotRequired[bool]  # values keep their types. See docs/protocol.md


class Locate(TypedDict):
    type: Literal["locate"]
    call: int


class Follow(TypedDict):
    type: Literal["follow"]


class SocketEvent(TypedDict):
    type: Literal["opened", "refused", "closed"]
    socket: int


class Data(TypedDict):
    type: Literal["data"]
    socket: int
    data: str


ToServer = Load | Call | Locate | Follow | SocketEvent | Data


class Turn(TypedDict):
    wall: int
    monotonic: int
    messages: list[ToServer]


# From a server to the lab


class Loaded(TypedDict):
    type: Literal["loaded"]
    call: int
    functions: dict[str, int]
    imports: list[str]


class Result(TypedDict):
    type: Literal["result"]
    call: int
    value: Any
    truth: bool | None


class Error(TypedDict):
    type: Literal["error"]
    call: int
    text: str


class Located(TypedDict):
    type: Literal["located"]
    call: int
    place: str
    file: str | None  # the path of the line's file, unless that is the file under test
    line: int | None
    deadlock: bool


class SocketRequest(TypedDict):
    type: Literal["open", "close"]
    call: int
    socket: int


class Send(TypedDict):
    type: Literal["send"]
    call: int
    socket: int
    data: str


class Output(TypedDict):
    type: Literal["output"]
    call: int
    text: str
    warning: bool
    level: Level
    line: int | None


class Variable(TypedDict):
    type: Literal["variable"]
    name: str
    value: str


class Read(TypedDict):
    type: Literal["read"]
    path: str


class Quit(TypedDict):
    type: Literal["quit"]
    place: str
    reason: str
    slow: bool


ToLab = Loaded | Result | Error | Located | SocketRequest | Send | Output | Variable | Read | Quit


class Timer(TypedDict):
    call: int
    after: int
    sleep: bool


class Report(TypedDict):
    messages: list[ToLab]
    timer: Timer | None
    reusable: bool


# Made once, because json.dumps and json.loads take a third longer on such short messages.
_ENCODER, _DECODER = json.JSONEncoder(check_circular=False), json.JSONDecoder()


def to_line(message: Turn | Report) -> bytes:
    return _ENCODER.encode(message).encode() + b"\n"


def from_line(line: bytes) -> Any:
    return _DECODER.raw_decode(line.decode())[0]


class Place(NamedTuple):
    file: str
    line: str  # empty if the host could not tell


def error_place(text: str) -> Place:
    """The text of an `error` message starts with its place, as in `mine.py, line 3: `."""
    file, _, line = text.partition(": ")[0].partition(", line ")
    return Place(file, line)


def pickled(value: object) -> str:
    return pickle.dumps(value).decode("latin-1")


def unpickled(text: str, module_for: Callable[[str], str]) -> Any:
    """The file under test has another name in a server than in a test. `module_for` gives this
    side's name for a module of the other side."""

    class Renaming(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            return super().find_class(module_for(module), name)

    return Renaming(io.BytesIO(text.encode("latin-1"))).load()
