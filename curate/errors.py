"""The one exception that stands for a user's mistake or unusable input."""


class InputError(Exception):
    """Its message names the file, the cause and the remedy; the commands print it and exit with status 2."""
