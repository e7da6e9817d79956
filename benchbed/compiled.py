"""Decorators for Numba code: `kernel` if Python calls it, `inline` if only kernels do."""

import hashlib
import inspect
import logging
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

# Not `fastmath=True`, which would let the compiler delete the checks for NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
_OUR_IMPORTS = re.compile(r"^from (benchbed[\w.]*) import", re.MULTILINE)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on the first call, release the GIL, and keep the machine code between commands.

    The code is compiled again after an edit to its module, or to any module that it reaches by
    `from benchbed.x.y import name`. Where the install folder is read-only, Numba keeps it in the
    user's cache folder.
    """
    compiled = njit(no_cfunc_wrapper=True, **_OPTIONS, **options)(function)
    # Raised when no folder is writable, and then each process compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _ImportAwareCache(function)
    return compiled


def bare_kernel(function: Callable[..., Any]) -> Any:
    """A `kernel` that makes and returns no array, and so can skip atomic reference counts."""
    return kernel(function, _nrt=False)


def inline(function: Callable[..., Any]) -> Any:
    """Compile into each kernel that calls it. Python cannot call it."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(**options, **_OPTIONS)(function)


class _ImportAwareCache(FunctionCache):
    """Numba's own cache watches one file, and misses edits to code inlined from another."""

    @cached_property
    def _stamp(self) -> str:
        sources: dict[str, str] = {}
        waiting = [self._py_func.__module__]
        while waiting:
            name = waiting.pop()
            if name not in sources:
                sources[name] = inspect.getsource(sys.modules[name])
                waiting += _OUR_IMPORTS.findall(sources[name])
        return hashlib.sha256("".join(sources.values()).encode()).hexdigest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        self._cache_file._source_stamp = self._stamp
        loaded = super().load_overload(signature, context)
        if loaded is None:
            _announce()
        return loaded


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling the numerical kernels. This happens once.")
