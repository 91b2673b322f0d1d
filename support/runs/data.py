"""What a run remembers of its pictures, and whether they are still the same."""
import shlex
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Optional

from support import cli, files
from support.errors import UserError
from support.pictures import listing

FORMAT = 1
NAME = "pictures.json"


class Data(NamedTuple):
    fingerprint: str
    pictures: int
    checksums: Mapping[str, int]  # by name
    details: Mapping[str, Any] = {}


def write(run: Path, data: Data) -> None:
    files.write_json(run / NAME, {"format": FORMAT, "checksums": data.checksums})


def _changes(run: Path, data: Data) -> str:
    if not (run / NAME).exists():
        return f"there are {data.pictures} now"
    before, now = files.read_json(run / NAME, FORMAT)["checksums"], data.checksums
    kinds = {"gone": [name for name in before if name not in now],
             "new": [name for name in now if name not in before],
             "changed": [name for name in now if before.get(name, now[name]) != now[name]]}
    found = [f"{len(names)} {kind} ({', '.join(names[:3])}{', ...' if names[3:] else ''})"
             for kind, names in kinds.items() if names]
    return ", ".join(found) or "the same files come in another order, or with other labels"


def _is_untouched(source: Path, since: float) -> bool:
    pictures = listing.training_files(source)
    places = {source, *pictures, *(picture.parent for picture in pictures)}
    return all(place.exists() and place.stat().st_mtime <= since for place in places)


def require_same(run: Path, record: Mapping[str, Any], data: Data, source: Optional[str]) -> None:
    """`record` is the run's settings.json."""
    if record["data"]["fingerprint"] == data.fingerprint:
        return
    before = record["data"]["pictures"]
    # Release 1.0.0, which wrote format 1, refused some sound files and misread others.
    if (record["format"] == 1 and source and source == record["settings"]["data"]
            and _is_untouched(Path(source), since=(run / "settings.json").stat().st_mtime)):
        cli.note("This release reads some of the files otherwise than the one that began this run. "
                 f"Going on with its {data.pictures} pictures, in place of {before}.")
        return
    raise UserError(f"the pictures differ from the {before} that this run began with: {_changes(run, data)}. "
                    f"Point --data at those, or start a new run from it with --init {shlex.quote(str(run))}")
