"""The one error and the one warning that input can cause."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""


class DataWarning(UserWarning):
    """Input that can be used, but may not mean what its owner thinks."""
