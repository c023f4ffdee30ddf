"""The one error that is the user's to fix."""


class InputError(ValueError):
    """A file or value that weatherviz cannot use. The message names it and the cause."""
