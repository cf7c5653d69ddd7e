"""Apart from the advice itself, so that naming it imports nothing."""


class ResultWarning(UserWarning):
    """A run ended normally, but its figures may mislead."""
