class InputError(Exception):
    """A mistake in what the user gave. The message names the file and the remedy."""
