"""The one exception that commands show as a line of text instead of a traceback."""


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the mend."""


def is_out_of_memory(error: BaseException) -> bool:
    """CNTK, PyTorch and Python's threads each report it as a RuntimeError of their own."""
    signs = ("bad_alloc", "MemoryError", "out of memory", "can't allocate memory", "can't start new thread")
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs))
