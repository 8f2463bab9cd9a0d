class InputError(Exception):
    """A file that the user gave cannot be used. The message names it, the cause and the way out."""
