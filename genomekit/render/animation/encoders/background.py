"""Runs an encoder on a thread, for a caller that produces frames in a loop of its own."""

import atexit
from collections.abc import Callable, Iterable
from pathlib import Path
from queue import Queue
from threading import Thread

from genomekit.files import write_atomically
from genomekit.render.animation.encoders.delta import Frame

_MAX_QUEUED_FRAME_COUNT = 4


class BackgroundWriter:
    """Passes the submitted frames to `write`, whose file replaces `path` at `close`.

    Python raises `KeyboardInterrupt` only in the main thread, so Ctrl-C cannot truncate a frame.
    """

    def __init__(self, path: Path, write: Callable[[Path, Iterable[Frame]], None]) -> None:
        self._queue: Queue[Frame | None] = Queue(_MAX_QUEUED_FRAME_COUNT)
        self._error: Exception | None = None
        # A thread that is not a daemon would be joined before an `atexit` handler can close it.
        self._thread = Thread(target=self._write_file, args=(path, write), daemon=True)
        self._thread.start()
        atexit.register(self.close)  # Completes a `close` that Ctrl-C interrupted.

    @property
    def has_failed(self) -> bool:
        """Whether `close` will raise the encoder's exception."""
        return self._error is not None

    def submit_frame(self, frame: Frame) -> None:
        """Queue `frame`, whose pixels must not change afterwards. Block while the queue is full."""
        self._queue.put(frame)

    def close(self) -> None:
        """Wait until the file is complete. Raise the encoder's exception, if there was one."""
        self._queue.put(None)
        self._thread.join()
        atexit.unregister(self.close)
        if self._error is not None:
            raise self._error

    def _write_file(self, path: Path, write: Callable[[Path, Iterable[Frame]], None]) -> None:
        frames = iter(self._queue.get, None)
        try:
            with write_atomically(path) as temporary_path:
                write(temporary_path, frames)
        except Exception as error:
            self._error = error
            for _ in frames:  # Draining the queue keeps the producer from blocking.
                pass
