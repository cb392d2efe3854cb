"""Holding back Ctrl-C and SIGTERM until a piece of work is safely written."""

import signal
import threading
from typing import Any


class HeldSignals:
    """Inside `with`, the first signal waits for `release` or the end, and a second acts at once."""

    def __init__(self) -> None:
        self.waiting: int | None = None
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "HeldSignals":
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._hold)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: Any) -> None:
        self._restore_handlers()
        if error_type is None:
            self._hand_on()

    def release(self) -> None:
        """Hand a waiting signal to its own handler. If that returns, signals are held again."""
        if self.waiting is not None:
            self._hand_on()
            self.__enter__()

    def _hold(self, number: int, _: Any) -> None:
        self.waiting = number
        self._restore_handlers()

    def _hand_on(self) -> None:
        number, self.waiting = self.waiting, None
        if number is not None:
            signal.raise_signal(number)

    def _restore_handlers(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())
