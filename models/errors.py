"""Errors that a user can mend. Each message is one line that names the cause and the way out."""


class AsdStreamError(Exception):
    """The root of the tree."""


class InputError(AsdStreamError):
    """A recording, table or session folder cannot be read or written."""


class SettingsError(AsdStreamError):
    """An option or setting is unknown or invalid."""


class ModelError(AsdStreamError):
    """A model cannot be fetched or loaded."""


class DeviceError(AsdStreamError):
    """A microphone, GPU or port cannot be used."""


def first_line(error: BaseException) -> str:
    """What a library's error says, cut to fit in one of ours."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
