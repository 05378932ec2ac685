"""Limits on how often requests may come."""

import time
from collections import OrderedDict
from collections.abc import Callable

from shapegym.experiment.messages import Refusal

MOST_REMEMBERED = 50_000


class RateLimit:
    """A bucket for each key, which holds `burst` requests and refills at `rate` a second."""

    def __init__(self, rate: float, burst: int, clock: Callable[[], float] = time.monotonic):
        self.rate, self.burst, self.clock = rate, burst, clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def spend(self, key: str) -> None:
        now = self.clock()
        left, then = self._buckets.pop(key, (self.burst, now))
        left = min(self.burst, left + (now - then) * self.rate)
        self._buckets[key] = (left - 1 if left >= 1 else left, now)
        if len(self._buckets) > MOST_REMEMBERED:
            self._buckets.popitem(last=False)
        if left < 1:
            raise Refusal(429, "Too many requests. Please wait a moment.")
