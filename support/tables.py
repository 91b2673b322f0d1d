"""CSV files. Those that we write are safe to open in a spreadsheet."""
import csv
import io
import re
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Iterable, Sequence, Union

from support import files

if TYPE_CHECKING:
    from pandas import DataFrame as Table
else:
    Table = Any

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def _as_text(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def require_replaceable(path: Path, columns: Sequence[str]) -> None:
    """An earlier table of the same kind may be replaced, and nothing else."""
    header = ",".join(columns).encode() + b"\n"
    if path.is_file():
        with path.open("rb") as file:
            if file.readline(len(header)) in (header, b""):
                return
    files.require_new(path)


def read_csv(source: Union[Path, IO[bytes]]) -> Table:
    import pandas  # slow to import, and most commands read no table

    with source.open("rb") if isinstance(source, Path) else source as file:
        return pandas.read_csv(file, float_precision="round_trip")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text is quoted, or a spreadsheet that splits at semicolons would find formulas inside it."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(columns)
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_as_text, row) for row in rows)
    files.write_bytes(path, text.getvalue().encode("utf-8", "replace"))
