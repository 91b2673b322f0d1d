"""The failures that commands show as a line of text instead of a traceback."""
import re
from typing import Optional

# CNTK, PyTorch, CUDA's libraries and Python's threads each report these as a RuntimeError of their own.
_OUT_OF_MEMORY = re.compile("bad_alloc|MemoryError|out of memory|can't allocate memory|"
                            "can't start new thread|_STATUS_ALLOC(ATION)?_FAILED")
_GPU_FAILURE = re.compile(r"(CUDA|cuDNN|CUBLAS|CURAND|CUSPARSE) (failure|error).*|NcclComm.*", re.IGNORECASE)


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the mend."""


def machine_trouble(error: BaseException) -> Optional[str]:
    """Words for a failure of the memory or the GPU, which says nothing about the file being read."""
    words = str(error) if isinstance(error, RuntimeError) else ""
    if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(words):
        return "out of memory; close other programs, or use a smaller batch or size"
    failure = _GPU_FAILURE.search(words)
    return f"the GPU failed ({failure.group().split(' ; ')[0]}); try --device cpu" if failure else None
