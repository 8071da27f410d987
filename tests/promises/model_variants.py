"""Ways to write each algorithm, and ways to get it nearly right.

Each is a function of a user's state (a dict), the time, the limit and the period. That makes them
quick to run without the lab, and they can be run in it too, as limiters with state in memory.
"""

import math
from functools import partial


def clock_window(state, now, limit, period, offset=0, length=1, extra=0):
    window = (now + offset) // (period * length)
    state[window] = state.get(window, 0) + 1
    return state[window] <= limit + extra


def own_window(state, now, limit, period, longer=0, renewed=False, first_is_free=False):
    if now >= state.get("end", 0):
        state.update(end=now + period + longer, count=-first_is_free)
    if state["count"] >= limit:
        return False
    state["count"] += 1
    if renewed:
        state["end"] = now + period
    return True


def bucket(state, now, limit, period, speed=1, cap=1, need=1, cut=float, start=1, charge=0):
    earned = cut((now - state.get("at", now)) * speed * limit / period)
    tokens = min(cap * limit, state.get("tokens", start * limit) + earned)
    state.update(tokens=tokens - (1 if tokens >= need else charge), at=now)
    return tokens >= need


def bucket_written_on_admission(state, now, limit, period, cut=float):
    tokens = min(limit, state.get("tokens", limit) + (now - state.get("at", now)) * limit / period)
    if tokens >= 1:
        state.update(tokens=cut(tokens - 1), at=now)
    return tokens >= 1


def bucket_in_steps(state, now, limit, period, step=1, on_the_clock=False):
    """It adds `step` whole tokens on a steady beat."""
    step = min(step, limit)
    beat = step * period / limit
    at = state.get("at", now - now % beat if on_the_clock else now)
    beats = (now - at) // beat
    tokens = min(limit, state.get("tokens", limit) + beats * step)
    state.update(tokens=tokens - (tokens >= 1), at=at + beats * beat)
    return tokens >= 1


def gcra(state, now, limit, period, cut=float, extra=0):
    now, increment = now * 1000, cut(period * 1000 / limit)
    due = max(state.get("due", now), now)
    if due - now > (limit - 1 + extra) * increment + 0.01:
        return False
    state["due"] = due + increment
    return True


def leaky_meter(state, now, limit, period):
    level = max(0, state.get("level", 0) - (now - state.get("at", now)) * limit / period)
    state.update(level=level + (level + 1 <= limit), at=now)
    return level + 1 <= limit


def log(state, now, limit, period, closed=False, length=1, longer=0, refusals=False, extra=0):
    oldest = now - period * length - longer
    times = [t for t in state.get("times", []) if t > oldest or (closed and t == oldest)]
    admitted = len(times) < limit + extra
    state["times"] = times + [now] * (admitted or refusals)
    return admitted


def log_as_a_set(state, now, limit, period):
    state["times"] = {time for time in state.get("times", ()) if time > now - period}
    if admitted := len(state["times"]) < limit:
        state["times"].add(now)
    return admitted


def log_that_is_cleared(state, now, limit, period):
    times = state.setdefault("times", [])
    if times and times[-1] <= now - period:
        times.clear()
    if admitted := len(times) < limit:
        times.append(now)
    return admitted


def counter(state, now, limit, period, cut=math.floor, weigh=float, offset=0, refusals=False):
    window, elapsed = divmod(now + offset, period)
    estimate = state.get(window, 0) + state.get(window - 1, 0) * weigh(1 - elapsed / period)
    admitted = cut(estimate) < limit
    state[window] = state.get(window, 0) + (admitted or refusals)
    return admitted


def own_counter(state, now, limit, period, cut=math.floor, next_start="grid", forgets=2):
    """Its first window begins with a request. So does the first after `forgets` periods."""
    if not state or now - state["start"] >= forgets * period:
        state.update(start=now, previous_end=now, current=0, previous=0)
    new = dict(state)
    if windows := (now - state["start"]) // period:
        end = state["start"] + windows * period
        stale = next_start == "stale"
        new.update(current=0, previous=state["current"] if windows == 1 or stale else 0)
        new["start"] = now if next_start in ("request", "drift") else end
        new["previous_end"] = now if next_start == "drift" else end
    weight = max(0, 1 - (now - new["previous_end"]) / period)
    if admitted := cut(new["current"] + new["previous"] * weight) < limit:
        state.update(new, current=new["current"] + 1)
    return admitted


def with_clock(limiter, ticks):
    """The same limiter, on a clock with so many ticks in a second."""
    return lambda state, now, *rate: limiter(state, math.floor(now * ticks) / ticks, *rate)


SOUND = {
    "fixed-window": {
        "on the clock": clock_window,
        "from the first request": own_window,
        "from the first request's second": with_clock(own_window, 1),
        "ended by a TTL": partial(own_window, longer=0.001),
        **{f"offset by {n}": partial(clock_window, offset=n) for n in (7, 29, 0.613, 1234.567)},
    },
    "token-bucket": {
        "plain": bucket,
        "written on admission": bucket_written_on_admission,
        "in thousandths": partial(bucket_written_on_admission, cut=lambda n: int(n * 1e3) / 1e3),
        "whole tokens on a beat": bucket_in_steps,
        "whole tokens on the clock": partial(bucket_in_steps, on_the_clock=True),
        "GCRA": gcra,
        "GCRA rounded down": partial(gcra, cut=math.floor),
        "GCRA rounded up": partial(gcra, cut=math.ceil),
        "leaky meter": leaky_meter,
    },
    "sliding-log": {"open": log, "closed": partial(log, closed=True)},
    "sliding-counter": {
        f"{placing}, {cut.__name__}": partial(limiter, cut=cut)
        for cut in (math.floor, math.ceil, round)
        for placing, limiter in {
            "on the clock": counter,
            "offset by 17": partial(counter, offset=17),
            "offset by 0.613": partial(counter, offset=0.613),
            "from the first request": own_counter,
            "from the first request ever": partial(own_counter, forgets=math.inf),
            "from the first request in 3 periods": partial(own_counter, forgets=3),
            "each from a request": partial(own_counter, next_start="request"),
        }.items()
    },
}
NEAR_MISSES = {
    "fixed-window": {
        "one too many": partial(clock_window, extra=1),
        "one too few": partial(clock_window, extra=-1),
        "twice as long": partial(clock_window, length=2),
        "5% shorter": partial(clock_window, length=0.95),
        "a second longer": partial(own_window, longer=1),
        "renewed": partial(own_window, renewed=True),
        "the first is free": partial(own_window, first_is_free=True),
        "always a minute": lambda state, now, limit, _: clock_window(state, now, limit, 60),
    },
    "token-bucket": {
        "refills in whole periods": partial(bucket_in_steps, step=math.inf),
        "refills two at a time": partial(bucket_in_steps, step=2),
        "drops fractions": partial(bucket, cut=math.floor),
        "drops fractions on admission": partial(bucket_written_on_admission, cut=math.floor),
        "rounds the refill": partial(bucket, cut=round),
        "whole seconds": with_clock(bucket, 1),
        "3% fast": partial(bucket, speed=1.03),
        "3% slow": partial(bucket, speed=0.97),
        "no cap": partial(bucket, cap=math.inf),
        "cap too high": partial(bucket, cap=1.1),
        "starts empty": partial(bucket, start=0),
        "half a token will do": partial(bucket, need=0.5),
        "any fraction will do": partial(bucket, need=1e-9),
        "charges refusals": partial(bucket, charge=0.2),
        "GCRA with one too many": partial(gcra, extra=1),
    },
    "sliding-log": {
        "records refusals": partial(log, refusals=True),
        "one too many": partial(log, extra=1),
        "2% longer": partial(log, length=1.02),
        "2% shorter": partial(log, length=0.98),
        "a second longer": partial(log, longer=1),
        "whole seconds": with_clock(log, 1),
        "one entry for a millisecond": with_clock(log_as_a_set, 1000),
        "cleared and never trimmed": log_that_is_cleared,
    },
    "sliding-counter": {
        "ignores the previous window": partial(counter, weigh=lambda _: 0),
        "counts all of it": partial(counter, weigh=lambda _: 1),
        "counts half of it": partial(counter, weigh=lambda _: 0.5),
        "weight the wrong way round": partial(counter, weigh=lambda w: 1 - w),
        "weight squared": partial(counter, weigh=lambda w: w * w),
        "weight 5% low": partial(counter, weigh=lambda w: 0.95 * w),
        "weight 5% high": partial(counter, weigh=lambda w: 1.05 * w),
        "weight in tenths": partial(counter, weigh=lambda w: round(w, 1)),
        "counts refusals": partial(counter, refusals=True),
        "one too many": partial(counter, cut=lambda estimate: math.floor(estimate) - 1),
        "keeps a stale window": partial(own_counter, next_start="stale", forgets=math.inf),
        "weighs from a late start": partial(own_counter, next_start="drift"),
    },
}
