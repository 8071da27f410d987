"""The two rules that hold for any traffic. Times and periods are in microseconds."""

from bisect import bisect_left

CLOCK_TOLERANCE = 1000  # a limiter may round its clock to the millisecond


class Fault(Exception):
    """The limiter did something that the specification forbids."""


class History:
    """One user's admissions. `record` raises Fault at the first decision that breaks a rule."""

    def __init__(self, limit, period):
        self.limit, self.period = limit, period
        self.admissions = []
        self.level = 0  # the most that an interval ending at the last admission is over the rate
        self.edge = 0  # where the window began that last explained a refusal

    def record(self, now, admitted):
        if admitted:
            self.check_admission(now)
            self.admissions.append(now)
        else:
            self.check_refusal(now)

    def earned(self, duration):
        return duration * self.limit / self.period

    def check_admission(self, now):
        """Any interval T has at most L + T * L / P + 1 admissions."""
        drained = self.earned(now - self.admissions[-1]) if self.admissions else 0
        self.level = max(0, self.level - drained) + 1
        if self.level > self.limit + 1 + self.earned(CLOCK_TOLERANCE):
            raise Fault("an interval has more than L + T * L / P + 1 admissions")

    def check_refusal(self, now):
        """Some sound algorithm could hold about L admissions against the user."""
        too_few = self.limit - (2 if self.limit >= 3 else 1)
        if self.count_since(now - 1.1 * self.period) > too_few:
            return
        for edge in self.window_edges(now):
            if now - self.period <= edge <= now and self.estimate(now, edge) > too_few:
                self.edge = edge
                return
        recent = self.count_since(now - self.period)
        raise Fault(f"a refusal has no reason, with {recent} admitted in the last period")

    def window_edges(self, now):
        """A sliding counter's estimate peaks where one of its windows begins at an admission."""
        yield self.edge
        yield now
        for at in self.admissions[bisect_left(self.admissions, now - 2 * self.period) :]:
            yield at
            yield at + self.period

    def estimate(self, now, edge):
        current = self.count_since(edge)
        previous = self.count_since(edge - self.period) - current
        return current + previous * (1 - (now - edge) / self.period)

    def count_since(self, start):
        return len(self.admissions) - bisect_left(self.admissions, start)
