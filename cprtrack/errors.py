"""The exceptions that users are meant to see."""


class InputError(Exception):
    """A file or setting that cannot be used. The message names it, the cause and the way out."""


class NoRateError(InputError):
    """The input records no frame rate, and none was given."""


class NoDisplayError(InputError):
    """The preview window cannot open. Nothing else has been done yet."""


class NoAnimalError(InputError):
    """A background or a model was to be learned from frames that do not tell what the animal is."""


class NoPoseError(InputError):
    """The animals were found, but their pose cannot be learned. They can still be given positions."""
