"""Compilation, caching and multithreaded execution of numba kernels."""

import hashlib
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable

_JIT_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_PACKAGES = "model", "graph", "codegen", "runtime", "tasks", "training"


def get_inline_options(*, forceinline: bool = True) -> dict[str, Any]:
    """Return numba's options for functions that kernels call.

    `_nrt` is private and has no public equivalent. Disabling the runtime forbids allocation and
    removes the reference counting of arrays. A test fails if numba stops honouring it.
    """
    return _JIT_OPTIONS | {"forceinline": forceinline, "_nrt": False}


def compile_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` on its first call from Python. It releases the GIL and is cached on disk.

    A corrupt cache is rebuilt. If no cache can be written, the kernel runs without one.
    """
    # numba detects changes only in the kernel's own file, so the name includes a hash of the rest.
    function.__qualname__ += f"_{_hash_sources()}"
    make_dispatcher = partial(numba.njit, function, nogil=True, **_JIT_OPTIONS)
    dispatcher = make_dispatcher()
    with suppress(RuntimeError):  # No cache directory is writable.
        dispatcher = make_dispatcher(cache=True)

    @wraps(function)
    def call_kernel(*arguments: Any) -> Any:
        nonlocal dispatcher
        # Unpickling a corrupt cache can raise any exception. One that is unrelated to the cache
        # is raised again by the last attempt.
        try:  # `suppress` would add 0.4 µs to every call.
            return dispatcher(*arguments)
        except Exception:
            pass
        with suppress(Exception):
            make_dispatcher(cache=True).recompile()  # With nothing compiled, this clears the cache.
        with suppress(Exception):
            return dispatcher(*arguments)
        dispatcher = make_dispatcher()
        return dispatcher(*arguments)

    return cast(F, call_kernel)


def compile_callback(function: Callable[..., Any], signature: Any) -> Any:
    """Return `function` as a numba `cfunc`, which is cached like a kernel."""
    function.__qualname__ += f"_{_hash_sources()}"
    with suppress(Exception):
        return numba.cfunc(signature, cache=True, error_model="numpy")(function)
    with suppress(Exception):
        numba.njit(function, cache=True).recompile()  # Clears the cache for the next process.
    return numba.cfunc(signature, error_model="numpy")(function)


def register_inline[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call `function`, which is inlined there and remains callable from Python."""
    register_jitable(**get_inline_options())(function)
    return function


def register_subroutine[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call `function` without forcing it inline, if it is large or rarely called."""
    register_jitable(**get_inline_options(forceinline=False))(function)
    return function


def run_in_threads[T](
    function: Callable[[T], object], items: Iterable[T], thread_count: int | None
) -> None:
    """Call `function` on each of `items`, on `thread_count` threads (None: one per CPU).

    The pool does not outlive the call, which keeps forking safe.
    """
    items = list(items)
    thread_count = min(thread_count or os.process_cpu_count() or 1, len(items))
    if thread_count <= 1:
        for item in items:
            function(item)
        return
    with ThreadPoolExecutor(thread_count) as pool:
        list(pool.map(function, items))


@cache
def _hash_sources() -> str:
    digest = hashlib.sha256()
    for package in _KERNEL_PACKAGES:
        for path in sorted((Path(__file__).parents[2] / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
