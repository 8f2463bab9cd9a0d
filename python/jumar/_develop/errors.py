class DesignError(Exception):
    """Only a change to the design can help. The message names what is missing or wrong."""
