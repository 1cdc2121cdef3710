"""Callbacks for the exit of a running function, through `sys.monitoring`.

neat-python does not tell its reporters that `Population.run` has returned or raised.
"""

import sys
import threading
from collections.abc import Callable
from types import FrameType

_TOOL_ID = 4  # Python reserves 0, 1, 2 and 5 for debuggers, coverage, profilers and optimisers.
_TOOL_NAME = "genomekit"

_callbacks: dict[FrameType, set[Callable[[], None]]] = {}
_lock = threading.RLock()


def call_on_exit(frame: FrameType, callback: Callable[[], None]) -> None:
    """Call `callback` once when `frame` returns or raises, unless another tool has `_TOOL_ID`."""
    monitoring, events = sys.monitoring, sys.monitoring.events
    with _lock:
        if monitoring.get_tool(_TOOL_ID) is None:
            monitoring.use_tool_id(_TOOL_ID, _TOOL_NAME)
            for event in events.PY_RETURN, events.PY_UNWIND:
                monitoring.register_callback(_TOOL_ID, event, _handle_exit)
            monitoring.set_events(_TOOL_ID, events.PY_UNWIND)  # It cannot be a local event.
        if frame in _callbacks:
            _callbacks[frame].add(callback)
        elif monitoring.get_tool(_TOOL_ID) == _TOOL_NAME:
            monitoring.set_local_events(_TOOL_ID, frame.f_code, events.PY_RETURN)
            _callbacks[frame] = {callback}


def _handle_exit(*_: object) -> None:
    if (frame := sys._getframe(1)) not in _callbacks:
        return
    with _lock:
        callbacks = _callbacks.pop(frame)
        if not _callbacks:
            sys.monitoring.free_tool_id(_TOOL_ID)
    for callback in callbacks:
        callback()
