"""A run's folder: its one owner, and the settings that it was started with."""
import dataclasses
import itertools
import platform
import shlex
import sys
from pathlib import Path
from typing import Any, Callable, Dict, Mapping, Optional

from support import cli, files, locks, ranks
from support.errors import UserError
from support.pictures import listing
from support.runs.trainer import Data
from support.version import VERSION

FORMAT = 2


class Run:
    """Checks the folder at once, and writes to it only from `begin`, once the data proved good."""

    def __init__(self, trainer: str, program: str, out: Optional[Path], resume: Optional[Path]) -> None:
        self.trainer, self._program, self._chosen = trainer, program, resume or out
        self.is_resumed = resume is not None
        self._lock: Optional[locks.Lock] = None
        self.record: Dict[str, Any] = {}
        if resume:
            if not (resume / "settings.json").is_file():
                raise UserError(f"{resume} is not a run folder: it has no settings.json")
            self.record = files.read_json(resume / "settings.json", FORMAT)
            if self.record.get("trainer") != trainer:
                raise UserError(f"{resume} is a run of {self.record.get('trainer')}, not of "
                                f"{trainer}; resume it with that command")
            self._lock = locks.own(resume) if ranks.is_writer() else None
        elif out and ranks.is_writer():
            self._require_unused(out)

    @staticmethod
    def _require_unused(out: Path) -> None:
        if (out / "settings.json").exists():
            raise UserError(f"{out} holds another run; go on with it with --resume "
                            f"{shlex.quote(str(out))}, or give --out a new folder")
        files.require_empty(out)

    @property
    def folder(self) -> Path:
        assert self._chosen
        return self._chosen

    @property
    def command_to_resume(self) -> str:
        return f"{self._program} --resume {shlex.quote(str(self.folder))}"

    def resumed_settings(self, read: Callable[[Mapping[str, Any]], Any], flags: Mapping[str, Any],
                         *changeable: str) -> Any:
        """What `read` makes of the record. Of the `flags` given, only the `changeable` may differ."""
        try:
            stored = read(self.record)
        except (KeyError, TypeError):
            raise UserError(f"{self.folder / 'settings.json'} is damaged") from None
        for name, value in flags.items():
            had = getattr(stored, name, None)
            if name not in ("data", "checkpoint_every", *changeable) and value != had:
                setting = f"no {cli.flag(name)}" if had is None else f"{cli.flag(name)} {had}"
                raise UserError(f"this run has {setting}, which cannot change on --resume; "
                                "leave the flag out")
        settings = dataclasses.replace(stored, **flags)
        if settings.data and not Path(settings.data).exists():
            raise UserError(f"this run's data is not at {settings.data}; add --data with its place")
        return settings

    def _is_data_untouched(self, source: Optional[str]) -> bool:
        """At the same place, with nothing there newer than this run's settings."""
        if not source or source != self.record["settings"]["data"]:
            return False
        pictures = listing.training_files(Path(source))
        places = {Path(source), *pictures, *(picture.parent for picture in pictures)}
        begun = (self.folder / "settings.json").stat().st_mtime
        return all(place.exists() and place.stat().st_mtime <= begun for place in places)

    def require_same_data(self, data: Data, source: Optional[str]) -> None:
        if not self.is_resumed or self.record["data"]["fingerprint"] == data.fingerprint:
            return
        before = self.record["data"]["pictures"]
        # Release 1.0.0, which wrote format 1, refused some sound files and misread others.
        if self.record["format"] == 1 and self._is_data_untouched(source):
            cli.note(f"This release reads some of the files otherwise than the one that began this run. "
                     f"Going on with its {data.pictures} pictures, in place of {before}.")
            return
        raise UserError(f"the pictures differ from the {before} that this run began with; point --data at "
                        "those, or start a new run")

    def begin(self, settings: Any, data: Data, device: str) -> None:
        if not self.is_resumed:
            self._chosen = self._chosen or _next_numbered(self.trainer)
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock = locks.own(self.folder)
            self._require_unused(self.folder)  # another process may have come and gone since
        files.write_json(self.folder / "settings.json", {
            "format": FORMAT, "trainer": self.trainer, "recipe": settings.recipe,
            "settings": dataclasses.asdict(settings),
            "data": {"fingerprint": data.fingerprint, "pictures": data.pictures, **data.details},
            "device": device, "ranks": ranks.count(),
            "versions": {"cntk-dcgan": VERSION, "python": platform.python_version(),
                         **{name: sys.modules[name].__version__.strip()
                            for name in ("cntk", "torch", "numpy", "cv2") if name in sys.modules}}})
        (self.folder / "checkpoint").mkdir(exist_ok=True)


def _next_numbered(trainer: str) -> Path:
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = Path("runs", f"{trainer}-{number:03}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return folder


def given_flags(arguments: Any, *kinds: Any) -> Dict[str, Any]:
    """The settings that the user spelled out, with paths made absolute."""
    given = {field.name: getattr(arguments, field.name, None)
             for kind in kinds for field in dataclasses.fields(kind)}
    return {name: str(value.absolute()) if isinstance(value, Path) else value
            for name, value in given.items() if value is not None}
