"""The scraper's folder, and its memory of what was done there.

The memory is an append-only journal. `manifest.csv` is a view of it, which users may edit freely.
"""
import json
from pathlib import Path
from typing import Any, Dict, Optional

from support import files, locks, tables
from support.errors import UserError
from support.pictures import listing

FORMAT = 2
DEFAULTS: Dict[str, Any] = {"subject": "person", "margin": 0.0}
MANIFEST_COLUMNS = ("url", "outcome", "file", "page", "sha256", "licence", "author", "faces")
Row = Dict[str, Any]


class Folder:
    def __init__(self, path: Path, subject: Optional[str], margin: Optional[float]) -> None:
        """None keeps what the folder has."""
        self.path, self.images, self.faces = path, path / "images", path / "faces"
        settings = path / listing.SCRAPER_SETTINGS
        if not settings.exists():
            files.require_empty(path)
        path.mkdir(parents=True, exist_ok=True)
        self._lock = locks.own(path)

        self.downloads: Dict[str, Row] = {}  # by address
        self.cropped: Dict[str, Row] = {}  # by the photo's SHA-256
        journal = path / "journal.jsonl"
        whole = journal.read_bytes().rpartition(b"\n")[0].splitlines() if journal.exists() else []
        try:
            for line in whole:
                self._remember(json.loads(line))
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{journal} is damaged; give --out a new folder") from None

        stored = {**DEFAULTS, **(files.read_json(settings, FORMAT) if settings.exists() else {})}
        self.subject = stored["subject"] if subject is None else subject
        self.margin = stored["margin"] if margin is None else margin
        chosen = {"subject": self.subject, "margin": self.margin}
        for name in chosen:
            if self.cropped and chosen[name] != stored[name]:
                raise UserError(f"the faces in {path} have --{name} {stored[name]}; for another {name} run "
                                f"--photos on the same pictures with a new --out")
        files.write_json(settings, {"format": FORMAT, **chosen})
        files.write_bytes(journal, b"".join(line + b"\n" for line in whole))  # less a torn last line
        self._journal = journal.open("ab", buffering=0)
        self.images.mkdir(exist_ok=True)
        self.faces.mkdir(exist_ok=True)

    def _remember(self, row: Row) -> None:
        if "url" in row:
            self.downloads[row["url"]] = row
        else:
            self.cropped[row["sha256"]] = row

    def record(self, **row: Any) -> None:
        self._journal.write(json.dumps(row).encode() + b"\n")
        self._remember(row)

    def write_manifest(self) -> None:
        photos = dict(self.cropped)
        rows = [{**photos.pop(row["sha256"], {}), **row} if row["outcome"] == "saved" else row
                for row in self.downloads.values()]
        rows += [{"outcome": "own photo", **row} for row in photos.values()]
        tables.write_csv(self.path / "manifest.csv", MANIFEST_COLUMNS,
                         ([row.get(column, "") for column in MANIFEST_COLUMNS] for row in rows))
