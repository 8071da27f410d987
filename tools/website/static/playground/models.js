// The reference limiter's five algorithms, for one user. A test compares them with its Lua.
//
// Times are whole microseconds, so that a request on a boundary is not decided by rounding.
// remaining(now) is how many requests would be admitted at once. hit(now) makes one, and gives
// {allowed: true, wait} or {allowed: false, retryAfter}.
"use strict";

const admitted = (wait = 0) => ({ allowed: true, wait });
const refused = (retryAfter) => ({ allowed: false, retryAfter });

class Algorithm {
  constructor(limit, period) {
    this.limit = limit;
    this.period = period;
  }
}

class FixedWindow extends Algorithm {
  counts = new Map(); // by the window's number

  window(now) {
    return Math.floor(now / this.period);
  }

  count(window) {
    return this.counts.get(window) ?? 0;
  }

  timeLeft(now) {
    return this.period - (now % this.period);
  }

  remaining(now) {
    return this.limit - this.count(this.window(now));
  }

  retryAfter(now) {
    return this.timeLeft(now);
  }

  hit(now) {
    if (this.remaining(now) < 1) return refused(this.retryAfter(now));
    this.counts.set(this.window(now), this.count(this.window(now)) + 1);
    return admitted();
  }
}

// A fixed window in which the previous window counts too, for the part that is still in view.
class SlidingCounter extends FixedWindow {
  remaining(now) {
    const carried = (this.count(this.window(now) - 1) * this.timeLeft(now)) / this.period;
    return Math.max(0, super.remaining(now) - Math.ceil(carried));
  }

  retryAfter(now) {
    const [window, left] = [this.window(now), this.timeLeft(now)];
    const free = this.limit - this.count(window);
    // How long before a window's end `count` has faded to `most`.
    const fadedTo = (most, count) => Math.floor((most * this.period) / count);
    if (free > 0) return left - fadedTo(free - 1, this.count(window - 1));
    return left + this.period - fadedTo(this.limit - 1, this.limit);
  }
}

class SlidingLog extends Algorithm {
  times = []; // of the admitted requests, oldest first

  inView(now) {
    return this.times.filter((time) => now - time < this.period);
  }

  remaining(now) {
    return this.limit - this.inView(now).length;
  }

  hit(now) {
    this.times = this.inView(now);
    if (this.remaining(now) < 1) return refused(this.times[0] + this.period - now);
    this.times.push(now);
    return admitted();
  }
}

// GCRA: the bucket is the time at which it will be full again. The time until then is its debt.
class TokenBucket extends Algorithm {
  capacity = this.limit;
  increment = this.period / this.limit;
  fullAt = 0;

  debt(now) {
    return Math.max(0, this.fullAt - now);
  }

  remaining(now) {
    return this.capacity - Math.ceil(this.debt(now) / this.increment);
  }

  hit(now) {
    const debt = this.debt(now);
    const tolerance = (this.capacity - 1) * this.increment;
    if (debt > tolerance) return refused(debt - tolerance);
    this.fullAt = now + debt + this.increment;
    return admitted();
  }
}

// The debt that a request finds is the queue ahead of it. One starts, and `limit` may wait.
class LeakyBucket extends TokenBucket {
  capacity = this.limit + 1;

  hit(now) {
    const wait = this.debt(now);
    const answer = super.hit(now);
    return answer.allowed ? admitted(wait) : answer;
  }
}

const ALGORITHMS = {
  "fixed window": FixedWindow,
  "token bucket": TokenBucket,
  "sliding log": SlidingLog,
  "sliding counter": SlidingCounter,
  "leaky bucket": LeakyBucket,
};
