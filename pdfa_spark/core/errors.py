"""The one error that users are meant to see."""


class InputError(ValueError):
    """A wrong call or bad input. The message says what is wrong, where, and what to do."""


class EmptyInput(InputError):
    """An input with no rows, or a missing partition of one, which `--allow-empty` permits."""
