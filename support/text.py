"""Lists that users type, or save from a spreadsheet."""
import re
from pathlib import Path
from typing import List

from support.errors import UserError

MAX_LIST_BYTES = 200 * 10 ** 6


def read_lines(path: Path) -> List[str]:
    """The stripped lines of a list that a user wrote, less blank ones and # comments."""
    from bs4 import UnicodeDammit  # slow to import, and most runs read no list
    if path.stat().st_size > MAX_LIST_BYTES:
        raise UserError(f"{path} is too large for a list: the limit is {MAX_LIST_BYTES // 10 ** 6} MB")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise UserError(f"{path} is not a text file; save the list as UTF-8 text")
    lines = (line.strip().strip("\t,; \x1a") for line in re.split(r"[\r\n]+", text))
    return [line for line in lines if line and not line.startswith("#")]
