"""Settings are checked when they are given, so that a bad one never reaches a script."""

LONGEST = 366 * 86400  # seconds


def whole(name: str, value: int, least: int = 1, most: int = 10**9) -> int:
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return value


def cost(value: int) -> int:
    if type(value) is not int or value < 0:
        raise ValueError(f"cost must be a whole number of at least 0, not {value!r}")
    return value


def seconds(name: str, value: float) -> float:
    if type(value) not in (int, float) or not 0.001 <= value <= LONGEST:
        raise ValueError(f"{name} must be from 0.001 to {LONGEST:,} seconds, not {value!r}")
    return value


def flag(name: str, value: bool) -> bool:
    if not isinstance(value, bool):  # "false", read from the environment, would be true
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return value
