"""The errors that users can cure. Each message names the cause."""


class InputError(ValueError):
    """An image, calibration, option or file that cannot be used."""


class ModelError(InputError):
    """A model folder that is missing, damaged or too new."""


class DeviceError(InputError):
    """A device that was asked for and does not work."""
