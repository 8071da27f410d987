"""Arguments and results on their way between a test and a server. They keep their types."""

import json
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Any

from ratetraps.lab import Program
from ratetraps.protocol import MODULE_NAME, pickled, unpickled

# What host/node/exact.cjs sends as {"$type": ..., "value": ...}.
_FROM_NODE: dict[str, Callable[[Any], Any]] = {
    "bytes": lambda text: text.encode("latin-1"),
    "int": int,
    "float": float,
    "set": set,
    "dict": dict,
    "datetime": datetime.fromisoformat,
}


def encoded(program: Program, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    if not program.is_node:
        return pickled((args, kwargs))
    if kwargs:
        raise TypeError("a JavaScript function takes no keyword arguments")
    return json.dumps(args, default=_for_node, allow_nan=False)


def decoded(program: Program, text: str) -> Any:
    if program.is_node:
        return json.loads(text, object_hook=_from_node)

    def module_for(name: str) -> str:
        """A class of the user's file is imported here, as the test itself would import it."""
        if name.endswith(MODULE_NAME):
            folder = str(program.path.absolute().parents[name.count(".")])
            if folder not in sys.path:
                sys.path.append(folder)
        return name.replace(MODULE_NAME, program.path.stem)

    return unpickled(text, module_for)


def _for_node(value: object) -> dict[str, str]:
    if not isinstance(value, bytes):
        raise TypeError(f"a {type(value).__name__} cannot be passed to a JavaScript function")
    return {"$type": "bytes", "value": value.decode("latin-1")}


def _from_node(fields: dict[str, Any]) -> Any:
    convert = _FROM_NODE.get(str(fields.get("$type")))
    return convert(fields["value"]) if convert else fields
