"""Mistakes that the user can correct."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

MOST_NAMES_LISTED = 12


class InputError(ValueError):
    """A mistake in the user's input. The message names the cause and needs no traceback."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest suggested."""
    names = [str(each) for each in known]
    folded = {each.casefold(): each for each in names}
    if nearest := get_close_matches(str(name).casefold(), folded, n=1):
        hint = f" Did you mean {folded[nearest[0]]!r}?"
    elif names:
        more = ", …" if len(names) > MOST_NAMES_LISTED else "."
        hint = f" Choose from {', '.join(names[:MOST_NAMES_LISTED])}{more}"
    else:
        hint = ""
    return InputError(f"Unknown {kind} {name!r}.{hint}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module}. Install immuno-dask with its [{extra}] extra. ({error})"
        ) from error
