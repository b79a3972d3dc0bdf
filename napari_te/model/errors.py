"""The one error type for what a user can fix."""


class InputError(ValueError):
    """Bad input. The message names the cause and the cure, in the user's words."""
