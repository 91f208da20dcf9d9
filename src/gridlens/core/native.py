"""Loops compiled by numba."""

from collections.abc import Callable
from typing import Any

import numba

OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba keeps the machine code beside the source, or else in the user's cache folder."""
    try:
        return numba.njit(function, cache=True, **OPTIONS)
    except RuntimeError:  # neither folder is writable
        return numba.njit(function, **OPTIONS)
