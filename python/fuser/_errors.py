"""An exception for each of the C++ API's kinds of error."""


class Error(RuntimeError):
    """The base of all that Fuser raises."""


class InvalidProgramError(Error, ValueError):
    """The IR or the graph is malformed."""


class InvalidArgumentError(Error, ValueError):
    """The values of a call do not fit the program."""


class IndexOutOfRangeError(Error, IndexError):
    """A kernel met an index out of range."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed, or a budget cannot be met."""


class DeviceError(Error):
    """The driver or the emulator reported a fault."""


class InternalError(Error):
    """A fault in Fuser itself."""
