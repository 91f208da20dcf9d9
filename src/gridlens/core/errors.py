"""The one error that users are meant to see."""


class GridlensError(Exception):
    """A fault that the user can mend. The workflow shows the message with no traceback."""
