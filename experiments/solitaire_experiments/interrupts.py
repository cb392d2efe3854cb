"""Holding back Ctrl-C and SIGTERM until a piece of work is safely written."""

import signal
import threading
from typing import Any


class HeldSignals:
    """Inside `with`, the first signal waits for `release`, and a second one acts at once."""

    def __init__(self) -> None:
        self.waiting: int | None = None
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "HeldSignals":
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._hold)
        return self

    def __exit__(self, *_: Any) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def release(self) -> None:
        """Hand a waiting signal to its own handler. If that returns, signals are held again."""
        if self.waiting is not None:
            number, self.waiting = self.waiting, None
            signal.raise_signal(number)
            self.__enter__()

    def _hold(self, number: int, _: Any) -> None:
        self.waiting = number
        self.__exit__()
