"""Progress as whole lines, which stay readable when jobs share a terminal or a log."""

import logging
import time

SECONDS_BETWEEN_LINES = 10


class Progress:
    def __init__(self, what: str, total: int, done: int = 0) -> None:
        self.what, self.total, self.done_before = what, total, done
        self.started = self.shown = time.monotonic()

    def update(self, done: int, note: str = "") -> None:
        now = time.monotonic()
        if now - self.shown < SECONDS_BETWEEN_LINES:
            return
        self.shown = now
        left = (now - self.started) * (self.total - done) / max(done - self.done_before, 1)
        line = f"{self.what} {done:,}/{self.total:,}, {left:.0f} s left"
        logging.getLogger("gridlens").info(f"{line}, {note}" if note else line)
