"""Control of where Ctrl-C and SIGTERM may interrupt the main thread.

Both raise `KeyboardInterrupt`. Handlers are installed only over Python's defaults and only for
the duration of a block, so a program that has its own keeps them.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

_DEFAULT_HANDLERS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}


@dataclass
class _InterruptState:
    is_allowed: bool = True
    is_pending: bool = False


_state = _InterruptState()


def _handle_signal(*_: object) -> None:
    _state.is_pending = not _state.is_allowed
    if _state.is_allowed:
        _state.is_allowed = False  # A second signal must not interrupt the cleanup.
        raise KeyboardInterrupt


@contextmanager
def _set_interrupts(*, is_allowed: bool) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    was_allowed = _state.is_allowed
    _state.is_allowed = False
    signal_numbers = [
        number
        for number, default in _DEFAULT_HANDLERS.items()
        if signal.getsignal(number) == default
    ]
    try:
        for number in signal_numbers:
            signal.signal(number, _handle_signal)
        _state.is_allowed = is_allowed
        if is_allowed and _state.is_pending:
            _handle_signal()
        yield
    finally:
        was_pending = _state.is_pending
        _state.is_allowed, _state.is_pending = was_allowed, was_pending and not was_allowed
        for number in signal_numbers:
            signal.signal(number, _DEFAULT_HANDLERS[number])
    if was_allowed and was_pending:
        raise KeyboardInterrupt


def allow_interrupts() -> AbstractContextManager[None]:
    """Return a context that the first Ctrl-C or SIGTERM, or a deferred one, interrupts."""
    return _set_interrupts(is_allowed=True)


def defer_interrupts() -> AbstractContextManager[None]:
    """Return a context that defers a signal until a nested `allow_interrupts`, or its exit."""
    return _set_interrupts(is_allowed=False)
