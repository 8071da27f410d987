"""The values of an `exact` call, which keep their types. They travel as pickles."""

from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from ratetraps.host.python.results import error_message
from ratetraps.protocol import MAX_TEXT, MODULE_NAME, Result, pickled, unpickled


def arguments(text: str, module: ModuleType) -> tuple[list[Any], dict[str, Any]]:
    own_name = module.__name__.replace(MODULE_NAME, Path(module.__file__ or "").stem)
    args, kwargs = unpickled(text, lambda name: module.__name__ if name == own_name else name)
    return args, kwargs


def returned(call: int, value: object) -> Result:
    described = {"returned": pickled(value), "text": repr(value)[:MAX_TEXT]}
    return {"type": "result", "call": call, "value": described, "truth": None}


def raised(call: int, error: BaseException) -> Result:
    described = {"raised": "", "text": error_message(call, error)["text"]}
    with suppress(Exception):  # not every exception can be pickled
        described["raised"] = pickled(error)
    return {"type": "result", "call": call, "value": described, "truth": None}
