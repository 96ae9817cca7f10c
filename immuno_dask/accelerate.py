"""Numba's options and its disk cache, in one place."""

import hashlib
import os
import platform
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite import binding
from platformdirs import user_cache_path

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
# A part of a kernel may allocate nothing, and so counts no references.
_PART = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
routine: Any = numba.njit(**_PART)
inline: Any = numba.njit(**_PART, forceinline=True)


def kernel(function: Callable | None = None, *, signature: tuple | None = None) -> Any:
    """Compile an entry point, and keep the result on disk if there is a folder to write to.

    With a `signature`, one version serves every memory layout, and is compiled at once.
    """
    if function is None:
        return partial(kernel, signature=signature)
    folder, config = _cache_folder(), cast(Any, numba.config)
    usual, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        return numba.njit(signature, cache=folder is not None, **_OPTIONS)(function)
    finally:
        config.CACHE_DIR = usual


@cache
def _cache_folder() -> Path | None:
    # One folder a host, since Numba's cache races on shared disks. One a version of the sources,
    # since Numba notices changes only in the kernel's own file.
    package = Path(__file__).parent
    digest = hashlib.sha256((platform.node() + binding.get_host_cpu_name()).encode())
    for source in sorted([*package.glob("solver/*.py"), *package.glob("rules/*.py")]):
        digest.update(source.read_bytes())
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("immuno-dask"))
    folder = root / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
