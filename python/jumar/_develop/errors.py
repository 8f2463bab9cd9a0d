class DesignError(Exception):
    """Only a change to the design can help. The message names what is missing or wrong."""


class IncompleteError(Exception):
    """The pseudocode is not a whole kernel. The message says what it lacks."""
