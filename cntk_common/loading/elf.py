"""Stand-in shared libraries, made without a compiler, for names that CNTK's wheel asks for."""
import struct
from typing import Mapping

_HEADERS_END = 64 + 3 * 56
_DYNAMIC_SIZE = 7 * 16


def library(soname: str, functions: Mapping[str, int]) -> bytes:
    """An x86-64 library with no code: its name, and symbols for functions at absolute addresses."""
    strings, symbols = b"\0" + soname.encode() + b"\0", bytes(24)
    for name, address in functions.items():
        symbols += struct.pack("<IBBHQQ", len(strings), 0x12, 0, 0xFFF1, address, 0)  # SHN_ABS
        strings += name.encode() + b"\0"
    count = len(functions)
    # One bucket, whose chain runs from the last symbol to the first.
    hashes = struct.pack(f"<{4 + count}I", 1, count + 1, count, 0, *range(count))

    symbols_at = _HEADERS_END + _DYNAMIC_SIZE
    hashes_at = symbols_at + len(symbols)
    strings_at = hashes_at + len(hashes)
    header = struct.pack("<4s4B8xHHIQQQIHHHHHH", b"\x7fELF", 2, 1, 1, 0,
                         3, 62, 1, 0, 64, 0, 0, 64, 56, 3, 64, 0, 0)
    segments = [(1, 0, strings_at + len(strings), 4096),  # PT_LOAD
                (2, _HEADERS_END, _DYNAMIC_SIZE, 8),  # PT_DYNAMIC
                (0x6474E551, 0, 0, 16)]  # PT_GNU_STACK: without it, glibc wants an executable stack
    # DT_SONAME, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT, DT_NULL
    tags = [(14, 1), (4, hashes_at), (5, strings_at), (6, symbols_at), (10, len(strings)), (11, 24), (0, 0)]
    return b"".join([
        header,
        *(struct.pack("<IIQQQQQQ", kind, 6, at, at, at, length, length, alignment)
          for kind, at, length, alignment in segments),
        *(struct.pack("<QQ", *tag) for tag in tags),
        symbols, hashes, strings])
