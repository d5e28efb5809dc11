class CheckpointError(Exception):
    """A fault in the input, worded for the user."""
