"""The errors that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class GridlensError(Exception):
    """A fault that the user can mend. The workflow shows the message with no traceback."""


class Inapplicable(GridlensError):
    """Why an analysis has nothing to do, where only its job could find that out.

    A job that raises it succeeds, with a warning and empty tables that the report leaves out.
    """


@contextmanager
def placed(place: str) -> Iterator[None]:
    """Say where in the config a fault lies."""
    try:
        yield
    except GridlensError as error:
        raise GridlensError(f"{place}: {error}") from None
