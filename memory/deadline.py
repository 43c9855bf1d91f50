"""The caller's deadline, shared out so that a slow step leaves time for the reply."""

import time


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._end = None if seconds is None else time.monotonic() + seconds

    def share(self, part: float) -> float | None:
        """That part of the time that is left, in seconds. None if the caller set no deadline."""
        return None if self._end is None else max(self._end - time.monotonic(), 0) * part

    def capped(self, seconds: float, part: float) -> float:
        share = self.share(part)
        return seconds if share is None else min(seconds, share)
